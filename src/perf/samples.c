#include "perf/session_state.h"
#include "trace/write/sample_writer.h"

static uint32_t counter_of(struct perf_session *session, const struct perf_event *event)
{
	const uint64_t *known = map_find(&session->counter_of_event, event->index);

	if (known)
		return (uint32_t)*known;

	AUTO_FREE char *name = perf_event_name(event);
	bool counts_time = event->attr.type == PERF_TYPE_SOFTWARE &&
			   (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
			    event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
	uint32_t counter = trace_writer_add_counter(session->setup.writer,
						    &(struct trace_counter){ name, counts_time });

	*map_insert(&session->counter_of_event, event->index) = counter;
	return counter;
}

static void write_sample(struct perf_session *session, uint32_t thread,
			 const struct perf_event *event, struct sample *sample)
{
	sample->counter = counter_of(session, event);
	trace_writer_add_sample(session->setup.writer, thread, session->totals.end_ns, sample);
	session->totals.samples++;
}

// Each counter that was read gets a sample, for what it has counted since it was last read.
static void write_readings(struct perf_session *session, uint32_t thread,
			   const struct perf_record *record, struct sample *sample)
{
	const struct perf_readings *readings = &record->sample.readings;
	// An inherited counter counts for each thread apart.
	uint64_t owner = record->event->attr.inherit ? (uint64_t)(uint32_t)record->tid << 40 : 0;

	for (size_t i = 0; i < readings->count; i++) {
		uint64_t value = perf_word(&readings->words, i * readings->stride);
		uint64_t id =
			perf_word(&readings->words, i * readings->stride + readings->id_offset);
		const struct perf_event *event = perf_events_find(session->setup.events, id);
		uint64_t *last = event ? map_insert(&session->reading_of_id, id ^ owner) : NULL;

		if (!last || value == *last)
			continue;
		sample->period = value > *last ? value - *last : value;
		*last = value;
		write_sample(session, thread, event, sample);
	}
}

static void count_unread_fields(struct perf_session *session, const struct perf_record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;

	session->caveats[CAVEAT_AUX_SAMPLE] += record->sample.aux.size > 0;
	session->caveats[CAVEAT_MEMORY_SAMPLE] +=
		record->sample.address && attr->sample_type & PERF_SAMPLE_DATA_SRC;
	session->caveats[CAVEAT_BRANCH_SAMPLE] +=
		record->sample.branches.count &&
		!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

void session_take_sample(struct perf_session *session, const struct perf_record *record)
{
	if (session_take_memory_sample(session, record))
		return;

	uint32_t thread = session_thread(session, session_task(session, record));
	struct sample sample = { record->sample.ip, record->sample.period,
				 .cpu = record->cpu == PERF_NO_CPU ? NO_CPU : record->cpu };

	session_take_switch_sample(session, record);
	count_unread_fields(session, record);
	session_fill_stack(session, record, &sample);
	if (record->sample.readings.id_offset && session->setup.events->index_of_id.count)
		write_readings(session, thread, record, &sample);
	else
		write_sample(session, thread, record->event, &sample);
}
