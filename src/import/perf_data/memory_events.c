#include "import/perf_data/memory_events.h"

#include <string.h>

#include "base/text.h"
#include "import/target.h"
#include "memory/data_source.h"
#include "trace/write/memory_writer.h"

// Of config1.
enum {
	PEBS_LEAST_LATENCY_BITS = 0xffff,
	IBS_LEAST_LATENCY_BITS = 0xfff,
};

void memory_events_deinit(struct memory_events *events)
{
	map_deinit(&events->indexes);
}

// On AMD, IBS also serves a precise count of cycles, whose samples are wanted as a profile.
void memory_events_note(struct memory_events *events, const struct perf_record *sample)
{
	if (data_source_op(sample->sample.data_source) != MEMORY_OP_UNKNOWN &&
	    sample->event->attr.type != PERF_TYPE_HARDWARE)
		map_insert(&events->indexes, sample->event->index);
}

bool memory_events_have(const struct memory_events *events, const struct perf_event *event)
{
	return map_find(&events->indexes, event->index);
}

// Nothing else gives data sources on these makers' CPUs.
static enum memory_route route_of(const struct perf_event *event, const struct perf_facts *facts)
{
	if (starts_with(event->name, "ibs_op") || starts_with(facts->cpu_id, "AuthenticAMD") ||
	    starts_with(facts->cpu_id, "HygonGenuine"))
		return ROUTE_IBS;
	return starts_with(facts->cpu_id, "GenuineIntel") ? ROUTE_PEBS : ROUTE_PERF;
}

void memory_events_begin(const struct memory_events *events, const struct perf_events *all,
			 const struct perf_facts *facts, struct perf_session *session,
			 struct trace_writer *writer)
{
	VECTOR_FOR_EACH(event, &all->list) {
		if (!memory_events_have(events, *event))
			continue;

		enum memory_route route = route_of(*event, facts);
		AUTO_FREE char *name = perf_event_name(*event);
		uint32_t least =
			(*event)->attr.config1 & (route == ROUTE_PEBS  ? PEBS_LEAST_LATENCY_BITS
						  : route == ROUTE_IBS ? IBS_LEAST_LATENCY_BITS
								       : 0);
		const struct trace_sampler sampler = { route, name, 0, least, IMPORT_LINE_SIZE };

		perf_session_add_memory_event(session, *event,
					      trace_writer_add_sampler(writer, &sampler), route);
	}
}
