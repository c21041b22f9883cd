// A run is a sequence of sound chunks with none missing. Each run is bracketed by itself: the calls
// open where it begins are resumed, and those open where it ends are left unfinished.
#include "trace/streams/call_stream.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "trace/file/call_decoder.h"
#include "trace/file/thread_table.h"

enum {
	BATCH_EVENTS = 256,
};

enum phase {
	PHASE_BETWEEN_RUNS,
	PHASE_RESUMING,
	PHASE_DECODING,
	PHASE_CLOSING,
	PHASE_DONE,
};

struct chunk_range {
	struct chunk *next, *end;
};

struct call_stream {
	struct event_stream stream;
	struct trace *trace;
	const struct thread_parts *thread;
	const struct chunk_run *all;
	struct time_window window;
	struct progress *progress;

	struct chunk_range chunks;
	const struct chunk *first;
	const struct chunk *missing_reported; // the gap before this chunk has been dealt with
	struct call_decoder decoder;
	enum phase phase;
	uint64_t edge_ns; // when the calls are resumed or closed
	size_t resumed;
	struct event *batch;
};

static struct chunk_range chunks_in(struct thread_parts *thread, enum chunk_kind kind,
				    struct time_window window)
{
	const struct chunk_run *all = thread_run(thread, kind);

	if (all->count == 0 || window.from_ns >= window.to_ns || window.from_ns > thread->end_ns ||
	    window.to_ns <= all->chunks->header.first_ns)
		return (struct chunk_range){ 0 };

	struct chunk *last = chunks_end(all) - 1;
	struct chunk_range range = { all->chunks, NULL };

	while (range.next < last && range.next->header.last_ns < window.from_ns)
		range.next++;
	// Even a chunk that begins after the window tells which calls are open in it.
	range.end = range.next + 1;
	while (range.end <= last && range.end->header.first_ns < window.to_ns)
		range.end++;
	return range;
}

uint64_t call_stream_work(const struct trace *trace, uint32_t thread, enum chunk_kind kind,
			  struct time_window window)
{
	struct chunk_range range = chunks_in(&trace->storage->threads[thread], kind, window);
	uint64_t events = 0;

	for (const struct chunk *chunk = range.next; chunk != range.end; chunk++)
		events += chunk->header.count;
	return events;
}

static bool load(struct call_stream *calls, struct chunk *chunk)
{
	if (!call_chunk_load(&calls->decoder.chunk, chunk))
		return false;
	calls->decoder.time_ns = chunk->header.first_ns;
	return true;
}

static void pass_chunk(struct call_stream *calls)
{
	if (calls->progress)
		progress_advance(calls->progress, calls->chunks.next->header.count);
	calls->chunks.next++;
}

static void clear_stack(struct call_stack *stack)
{
	stack->frames.count = stack->hidden = 0;
}

// Builds the opening stack of the chunk before `target`, as far as `target` depends on it.
static void follow_chain(struct call_stream *calls, struct chunk *target)
{
	struct chunk *link = target;

	while (link->header.kept > 0 && chunk_continues(calls->trace, link))
		link--;
	for (; link < target; link++) {
		if (load(calls, link))
			call_chunk_open_stack(&calls->decoder.chunk, &calls->decoder.stack);
		else
			clear_stack(&calls->decoder.stack);
	}
}

// Delivers a gap for what was lost between two times, if that touches the window.
static size_t report_gap(struct call_stream *calls, struct time_window span, struct gap gap)
{
	if (span.to_ns < calls->window.from_ns || span.from_ns >= calls->window.to_ns)
		return 0;

	struct gap *kept = trace_own(calls->trace, NEW(struct gap));

	*kept = gap;
	calls->batch[0] = (struct event){
		.time_ns = larger(span.from_ns, calls->window.from_ns),
		.thread = calls->decoder.thread,
		.type = EVENT_GAP,
		.gap = kept,
	};
	return 1;
}

static size_t report_missing(struct call_stream *calls, const struct chunk *chunk)
{
	uint64_t lost = chunk_missing_before(calls->trace, chunk);
	uint64_t to_ns = chunk->header.first_ns;

	calls->missing_reported = chunk;
	if (lost == 0)
		return 0;

	uint64_t from_ns = chunk > calls->all->chunks ? chunk[-1].header.last_ns : to_ns;

	return report_gap(calls, (struct time_window){ from_ns, to_ns },
			  (struct gap){ lost, GAP_MISSING });
}

static void begin_run(struct call_stream *calls, const struct chunk *chunk)
{
	struct call_decoder *decoder = &calls->decoder;
	uint64_t from_ns = calls->window.from_ns;
	bool continues = chunk == calls->first && chunk_continues(calls->trace, chunk);

	call_chunk_open_stack(&decoder->chunk, &decoder->stack);
	while (call_decoder_run(decoder, from_ns, calls->batch, BATCH_EVENTS))
		continue;
	calls->edge_ns = continues ? from_ns : larger(from_ns, chunk->header.first_ns);
	calls->resumed = 0;
	calls->phase = calls->edge_ns < calls->window.to_ns ? PHASE_RESUMING : PHASE_DONE;
}

static size_t find_run(struct call_stream *calls)
{
	struct chunk *chunk = calls->chunks.next;

	// Chunks may be missing in the window even if the one after them lies beyond it.
	if (chunk && chunk < chunks_end(calls->all) && chunk != calls->missing_reported)
		return report_missing(calls, chunk);
	if (!chunk || chunk == calls->chunks.end) {
		calls->phase = PHASE_DONE;
		return 0;
	}
	pass_chunk(calls);
	clear_stack(&calls->decoder.stack);
	if (chunk == calls->first)
		follow_chain(calls, chunk);
	if (!load(calls, chunk))
		return report_gap(
			calls,
			(struct time_window){ chunk->header.first_ns, chunk->header.last_ns },
			(struct gap){ chunk->header.count, GAP_DAMAGED });
	begin_run(calls, chunk);
	return 0;
}

static size_t resume_calls(struct call_stream *calls)
{
	struct call_decoder *decoder = &calls->decoder;
	size_t depth = decoder->stack.frames.count, count = 0;

	while (count < BATCH_EVENTS && calls->resumed < depth)
		calls->batch[count++] =
			call_decoder_resume(decoder, calls->resumed++, calls->edge_ns);
	if (count > 0)
		return count;
	calls->phase = PHASE_DECODING;
	if (decoder->stall_end_ns <= calls->edge_ns)
		return 0;
	calls->batch[0] = (struct event){
		.time_ns = calls->edge_ns,
		.thread = decoder->thread,
		.depth = (uint32_t)depth,
		.type = EVENT_STALL,
		.duration_ns = smaller(decoder->stall_end_ns, calls->window.to_ns) - calls->edge_ns,
	};
	return 1;
}

// Moves on to the run's next chunk, or else finds when the run ends.
static void leave_chunk(struct call_stream *calls)
{
	struct chunk *next = calls->chunks.next;
	uint64_t end_ns = next[-1].header.last_ns;

	if (next == chunks_end(calls->all)) {
		// Calls that were never closed last until then.
		end_ns = calls->thread->end_ns;
	} else if (chunk_continues(calls->trace, next) && !next->bad) {
		if (next == calls->chunks.end) {
			end_ns = calls->window.to_ns;
		} else if (load(calls, next)) {
			pass_chunk(calls);
			return;
		}
	}
	calls->edge_ns = smaller(larger(end_ns, calls->window.from_ns), calls->window.to_ns);
	calls->phase = PHASE_CLOSING;
}

static size_t decode_calls(struct call_stream *calls)
{
	size_t count =
		call_decoder_run(&calls->decoder, calls->window.to_ns, calls->batch, BATCH_EVENTS);

	if (count == 0)
		leave_chunk(calls);
	return count;
}

static size_t close_calls(struct call_stream *calls)
{
	size_t count = 0;

	while (count < BATCH_EVENTS && calls->decoder.stack.frames.count > 0)
		calls->batch[count++] = call_decoder_abandon(&calls->decoder, calls->edge_ns);
	if (count == 0)
		calls->phase = PHASE_BETWEEN_RUNS;
	return count;
}

static void release(struct call_stream *calls)
{
	call_chunk_deinit(&calls->decoder.chunk);
	VECTOR_DEINIT(&calls->decoder.stack.frames);
	free(TAKE(calls->batch));
}

static size_t next_calls(struct event_stream *stream, const struct event **events)
{
	static size_t (*const steps[])(struct call_stream *) = {
		[PHASE_BETWEEN_RUNS] = find_run,
		[PHASE_RESUMING] = resume_calls,
		[PHASE_DECODING] = decode_calls,
		[PHASE_CLOSING] = close_calls,
	};
	struct call_stream *calls = (struct call_stream *)stream;

	while (calls->phase != PHASE_DONE) {
		if (!calls->batch)
			calls->batch = xmalloc(BATCH_EVENTS * sizeof(struct event));

		size_t count = steps[calls->phase](calls);

		if (count > 0) {
			*events = calls->batch;
			return count;
		}
	}
	release(calls);
	return 0;
}

static void destroy_calls(struct event_stream *stream)
{
	release((struct call_stream *)stream);
	free(stream);
}

struct event_stream *call_stream_create(struct trace *trace, uint32_t thread, enum chunk_kind kind,
					struct time_window window, struct progress *progress)
{
	struct call_stream *calls = NEW(struct call_stream);
	struct thread_parts *parts = &trace->storage->threads[thread];
	const struct chunk_run *all = thread_run(parts, kind);
	struct chunk_range range = chunks_in(parts, kind, window);

	*calls = (struct call_stream){
		.stream = { next_calls, destroy_calls,
			    range.next ? larger(all->chunks->header.first_ns, window.from_ns)
				       : UINT64_MAX },
		.trace = trace,
		.thread = parts,
		.all = all,
		.window = window,
		.progress = progress,
		.chunks = range,
		.first = range.next,
		.decoder = { .chunk.trace = trace,
			     .thread = thread,
			     .predates_in_progress =
				     trace->minor_version < FIRST_MINOR_WITH_IN_PROGRESS },
	};
	return &calls->stream;
}
