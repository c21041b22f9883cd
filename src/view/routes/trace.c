#include "analysis/partial.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "view/routes/routes.h"
#include "view/routes/tracks.h"

static void put_thread(struct json *json, const struct trace *trace, uint32_t number)
{
	const struct trace_thread *thread = &trace->threads.items[number];
	struct thread_parts *parts = &trace->storage->threads[number];
	uint64_t from_ns = parts->note_count ? parts->notes->time_ns : UINT64_MAX;
	uint64_t events = parts->note_count;
	enum track listed = TRACKS;

	json_open(json, NULL, '{');
	json_number(json, "id", number);
	json_signed(json, "pid", thread->pid);
	json_signed(json, "tid", thread->tid);
	json_string(json, "name", thread->name);
	json_open(json, "tracks", '[');
	for (size_t i = 0; i < ARRAY_LENGTH(track_chunks); i++) {
		const struct chunk_run *run = thread_run(parts, track_chunks[i].kind);

		if (!run->count)
			continue;
		if (listed != track_chunks[i].track)
			json_string(json, NULL, track_names[track_chunks[i].track]);
		listed = track_chunks[i].track;
		from_ns = smaller(from_ns, run->chunks->header.first_ns);
		for (const struct chunk *chunk = run->chunks; chunk < chunks_end(run); chunk++)
			events += chunk->header.count;
	}
	json_close(json, ']');
	json_number(json, "from_ns", smaller(from_ns, parts->end_ns));
	json_number(json, "to_ns", parts->end_ns);
	json_number(json, "events", events);
	json_close(json, '}');
}

void answer_trace(const struct trace *trace, const struct trace_health *health, struct json *json)
{
	uint64_t skipped = 0;

	VECTOR_FOR_EACH(module, &trace->modules)
		skipped += module->functions[TRACING_SKIPPED];
	json_open(json, NULL, '{');
	json_string(json, "path", trace->path);
	json_string(json, "command", trace->header.command);
	json_string(json, "host", trace->header.host);
	json_string(json, "kernel", trace->header.kernel);
	json_string(json, "clock", trace->header.clock);
	json_number(json, "from_ns", trace_extent(trace).from_ns);
	json_number(json, "to_ns", trace_extent(trace).to_ns);
	json_flag(json, "complete", !health->damage);
	json_string(json, "damage", health->damage);
	json_number(json, "events", trace->totals.events);
	json_number(json, "calls", trace->totals.calls);
	json_number(json, "lost", health->lost);
	json_number(json, "gaps", health->gaps);
	json_number(json, "unmeasured_gaps", health->unmeasured_gaps);
	json_flag(json, "grown", health->has_grown);
	json_number(json, "skipped_functions", skipped);
	json_number(json, "partial_functions",
		    find_partial_functions(trace, WHOLE_TRACE, NULL).count);
	json_open(json, "remarks", '[');
	VECTOR_FOR_EACH(remark, &trace->remarks)
		json_string(json, NULL, *remark);
	json_close(json, ']');
	json_open(json, "threads", '[');
	for (uint32_t thread = 0; thread < trace->threads.count; thread++)
		put_thread(json, trace, thread);
	json_close(json, ']');
	json_close(json, '}');
}
