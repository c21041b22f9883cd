#include "import/perf_data/survey.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "import/perf_data/order.h"

enum {
	UPDATE_OF_NAME = 2
};

static struct error *take_attr(struct perf_data *data, struct perf_fields *fields)
{
	struct perf_event *event;

	TRY(perf_data_add_event(data, &fields->in, &event));
	perf_data_add_ids(data, event, &fields->in);
	return NULL;
}

static struct error *take_feature(struct perf_data *data, struct perf_fields *fields)
{
	uint64_t feature = perf_take_u64(fields);

	TRY(fields->error);
	return perf_facts_take(&data->facts, &data->events, feature, fields->in.next,
			       cursor_left(&fields->in));
}

static struct error *take_event_update(struct perf_data *data, struct perf_fields *fields)
{
	if (perf_take_u64(fields) != UPDATE_OF_NAME)
		return fields->error;

	struct perf_event *event = perf_events_find(&data->events, perf_take_u64(fields));
	const char *name = perf_take_string(fields);

	if (event && *name) {
		free(event->name);
		event->name = xstrdup(name);
	}
	return fields->error;
}

static struct error *take_tool_record(struct perf_survey *survey, struct perf_data *data,
				      const struct perf_part *part, const struct perf_entry *entry)
{
	struct perf_fields fields = perf_fields_over(
		entry->bytes, entry->header.size, data->events.is_big_endian, "one of its notes");

	perf_take_bytes(&fields, PERF_HEADER_SIZE);
	switch (entry->header.type) {
	case TOOL_RECORD_ATTR:
		return data->is_piped ? take_attr(data, &fields) : NULL;
	case TOOL_RECORD_FEATURE:
		return take_feature(data, &fields);
	case TOOL_RECORD_BUILD_ID:
		return perf_facts_take(&data->facts, &data->events, FEATURE_BUILD_IDS, entry->bytes,
				       entry->header.size);
	case TOOL_RECORD_EVENT_UPDATE:
		return take_event_update(data, &fields);
	case TOOL_RECORD_AUX_INFO:
		aux_data_take_info(&survey->aux, &fields);
		return fields.error;
	case TOOL_RECORD_AUX_DATA:
		aux_data_take_chunk(&survey->aux, &fields, part->fd, entry);
		return fields.error;
	case TOOL_RECORD_TIME_CONVERSION:
		aux_data_take_clock(&survey->aux, &fields);
		return fields.error;
	default:
		return NULL;
	}
}

static void take_record(struct perf_survey *survey, const struct perf_record *record)
{
	const char *anchor = perf_kernel_anchor(record);

	survey->record_count++;
	if (record->time)
		survey->first_time = smaller(survey->first_time, record->time);
	survey->has_samples |= record->type == PERF_RECORD_SAMPLE;
	survey->has_untimed_samples |= record->type == PERF_RECORD_SAMPLE && !record->has_time;
	survey->has_switches |=
		record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	if (record->type == PERF_RECORD_SAMPLE) {
		map_insert(&survey->sampled_events, record->event->index);
		memory_events_note(&survey->memory_events, record);
	}
	if (record->type == PERF_RECORD_AUX)
		aux_data_take_mark(&survey->aux, record);
	if (anchor && *anchor && !survey->kernel_anchor) {
		survey->kernel_anchor = xstrdup(anchor);
		survey->kernel_anchor_address = record->mapping.file_offset;
	}
}

// Returns why it ended early, or NULL. The second reading tells of that, and of unsound records.
static char *survey_part(struct perf_survey *survey, struct perf_data *data, struct perf_part *part,
			 struct progress *progress)
{
	CLEANUP(perf_stream_deinit) struct perf_stream stream;
	uint64_t last_time = 0, offset = part->start;
	struct perf_entry entry;
	struct perf_record record;

	perf_stream_init(&stream, data, part);
	for (; perf_stream_next(&stream, &entry); offset = stream.offset) {
		progress_advance(progress, stream.offset - offset);
		if (entry.header.type >= TOOL_RECORD_FIRST) {
			data->facts.trouble = error_first(
				data->facts.trouble, take_tool_record(survey, data, part, &entry));
			continue;
		}

		struct error *unsound =
			perf_record_parse(&data->events, entry.bytes, entry.header.size, &record);

		if (!unsound) {
			take_record(survey, &record);
			perf_order_note(part, &stream, &entry, &record, &last_time);
		}
		error_free(unsound);
	}
	perf_order_end_notes(part);
	return TAKE(stream.trouble);
}

struct error *perf_survey_init(struct perf_survey *survey, struct perf_data *data)
{
	CLEANUP(progress_deinit) struct progress progress;
	AUTO_FREE char *first_trouble = NULL;

	*survey = (struct perf_survey){ .first_time = UINT64_MAX };
	progress_init(&progress, "reading", perf_data_size(data));
	VECTOR_FOR_EACH(part, &data->parts) {
		AUTO_FREE char *trouble = survey_part(survey, data, part, &progress);

		if (!first_trouble)
			first_trouble = TAKE(trouble);
	}
	aux_data_place_marks(&survey->aux);
	if (survey->record_count || survey->aux.buffers.count)
		return NULL;
	return error_remedy(error_new("%s has no records to import%s%s", data->parts.items[0].name,
				      first_trouble ? "; " : "", first_trouble ?: ""),
			    "record again, with perf record");
}

void perf_survey_deinit(struct perf_survey *survey)
{
	free(survey->kernel_anchor);
	aux_data_deinit(&survey->aux);
	map_deinit(&survey->sampled_events);
	memory_events_deinit(&survey->memory_events);
}

bool perf_survey_has_plain_samples(const struct perf_survey *survey)
{
	return survey->sampled_events.count > survey->memory_events.indexes.count;
}
