// Full chunks are written at once, and the rest at each flush. So the threads of a file that was
// cut off reach to different times, and one that is silent may be idle, or have ended, or have
// events that were still pending. Before the last whole flush, the third is ruled out.
#include "trace/file/cut_off.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "trace/file/kernel_chunk.h"

// The file does not mark its flushes. It may end inside one, and the one before may have been late.
#define PENDING_NS (2 * FLUSH_INTERVAL_NS)
// The recorder takes up to so long to find that a thread has ended, and to close its calls.
#define UNNOTICED_NS (500 * NS_PER_MS)

// Imports have other clocks. They, cuts, snapshots and PT's calls are written with no regular
// flush.
static bool was_flushed_regularly(const struct trace *trace)
{
	const struct trace_header *header = &trace->header;

	return (strcmp(header->clock, "tsc") == 0 || strcmp(header->clock, "clock_gettime") == 0) &&
	       !strstr(header->sources, "pt") && !trace->cut.flags && !trace->beginning_ns;
}

enum file_ending file_ending_of(const struct trace *trace)
{
	uint64_t offset = PREAMBLE_SIZE;
	bool has_holes = false;

	VECTOR_FOR_EACH(chunk, &trace->storage->chunks) {
		if (chunk->header.kind == CHUNK_END)
			return ENDING_WHOLE;
		has_holes |= chunk->offset != offset;
		offset = chunk->offset + chunk_size(&chunk->header);
	}
	return !has_holes && was_flushed_regularly(trace) ? ENDING_RECORDED_SO_FAR : ENDING_CUT_OFF;
}

static void note_state(void *context, const struct event *event)
{
	*(uint8_t *)context = event->sched->state;
}

// A thread needs a CPU in order to end.
static bool is_left_waiting(struct trace *trace, const struct chunk_run *states)
{
	struct chunk *last = chunks_end(states) - 1;
	uint8_t state = SCHED_RUNNING;

	if (!last->bad)
		kernel_chunk_visit(trace, last, (struct event_visitor){ note_state, &state });
	return !last->bad && state != SCHED_RUNNING;
}

// Until when the calls that a silent thread left open surely stayed so, or 0.
static uint64_t in_call_until(const struct thread_parts *thread, uint64_t settled_ns)
{
	const struct chunk *last = thread->calls.count ? chunks_end(&thread->calls) - 1 : NULL;

	if (!last || last->bad || !last->header.depth_after)
		return 0;
	return settled_ns - smaller(settled_ns, UNNOTICED_NS);
}

// The file holds all events from before `settled_ns`. `noted_ns` is the time of the thread's last
// note. Returns 0 if it needs no gap.
static uint64_t closing_time(struct trace *trace, struct thread_parts *thread, uint64_t noted_ns,
			     uint64_t settled_ns)
{
	const struct chunk_run *states = thread_run(thread, CHUNK_SCHED);
	uint64_t changed_ns = states->count ? chunks_end(states)[-1].header.last_ns : UINT64_MAX;

	if (thread->end_ns < settled_ns) {
		uint64_t silent_ns = larger(thread->end_ns, noted_ns);
		uint64_t idle_ns = changed_ns == silent_ns && is_left_waiting(trace, states)
					   ? settled_ns
					   : in_call_until(thread, settled_ns);

		return idle_ns > silent_ns ? idle_ns : 0;
	}
	// Otherwise its last known state would seem to last through all its later calls.
	return changed_ns < thread->end_ns ? larger(changed_ns + 1, settled_ns) : 0;
}

void add_closing_gaps(struct trace *trace, enum file_ending ending)
{
	static const struct gap gap = { LOST_UNKNOWN,
					"the file ends before the thread's later events" };
	uint64_t settled_ns = ending == ENDING_RECORDED_SO_FAR
				      ? trace->duration_ns - smaller(trace->duration_ns, PENDING_NS)
				      : 0;
	AUTO_FREE uint64_t *noted_ns = xcalloc(trace->threads.count, sizeof(*noted_ns));

	VECTOR_FOR_EACH(note, &trace->notes)
		noted_ns[note->thread] = larger(noted_ns[note->thread], note->time_ns);
	for (uint32_t number = 0; number < trace->threads.count; number++) {
		uint64_t time_ns = closing_time(trace, &trace->storage->threads[number],
						noted_ns[number], settled_ns);

		if (time_ns)
			VECTOR_PUSH(
				&trace->notes,
				(struct event){ time_ns, number, .type = EVENT_GAP, .gap = &gap });
	}
}
