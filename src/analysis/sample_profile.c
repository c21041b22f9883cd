#include "analysis/sample_profile.h"

#include "base/numbers.h"

static void add_to(struct sample_sum *sum, const struct sample *sample)
{
	sum->samples++;
	sum->period = saturated_sum(sum->period, sample->period);
}

static struct sample_row *row_of(struct sample_profile *profile, uint32_t caller, uint32_t function)
{
	uint64_t *place = map_insert(&profile->row_of_key, (uint64_t)caller << 32 | function);

	if (!*place) {
		VECTOR_PUSH(&profile->rows, (struct sample_row){ function, caller });
		*place = profile->rows.count;
	}
	return &profile->rows.items[*place - 1];
}

// NULL if the frame is no edge that was asked for.
static struct sample_row *row_of_frame(struct sample_profile *profile, const struct sample *sample,
				       uint32_t index)
{
	uint32_t function = sample->frames[index].function;

	if (!profile->callers && !profile->callees)
		return row_of(profile, NO_SAMPLED_CALLER, function);

	bool has_caller = index + 1 < sample->frame_count;
	uint32_t caller = has_caller ? sample->frames[index + 1].function : NO_SAMPLED_CALLER;
	bool is_wanted = profile->callees ? profile->callees[function]
					  : has_caller && profile->callers[caller];

	return is_wanted ? row_of(profile, caller, function) : NULL;
}

static void add_sample(struct sample_profile *profile, const struct sample *sample)
{
	add_to(&profile->all, sample);
	profile->truncated_stacks += sample->truncated;
	for (uint32_t i = sample->hidden_frames; i < sample->frame_count; i++) {
		struct sample_row *row = row_of_frame(profile, sample, i);

		if (!row || row->last_sample == profile->all.samples)
			continue;
		row->last_sample = profile->all.samples;
		add_to(&row->total, sample);
		if (i == 0)
			add_to(&row->self, sample);
	}
}

void profile_samples(struct sample_profile *profile, struct event_stream *stream)
{
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));)
		for (const struct event *event = events; event < events + count; event++)
			if (event->type == EVENT_SAMPLE)
				add_sample(profile, event->sample);
}

void sample_profile_deinit(struct sample_profile *profile)
{
	VECTOR_DEINIT(&profile->rows);
	map_deinit(&profile->row_of_key);
}
