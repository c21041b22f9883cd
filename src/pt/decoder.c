// Merges the streams by time, since a thread moves between CPUs, and hands their events to threads.
#include "pt/decoder.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "pt/recovery.h"
#include "pt/totals.h"

enum {
	TURNS_AHEAD_MAX = 256
};

struct pt_decoder {
	struct pt_job job;
	struct pt_graph *graph;
	VECTOR(struct pt_thread *) threads; // by their number; NULL for one that PT has not met
	struct pt_totals totals;
	struct pt_commons commons;
	uint64_t end_ns;
};

struct lane {
	size_t index;
	const struct pt_batch *batch;
	struct pt_events events;
	struct pt_thread *thread; // that ran last, or NULL
	uint64_t time_ns;         // up to which its packets have been taken
	const char *loss;         // of bytes at that time, which has yet to be told; or NULL
	bool flows_on;            // from the batch before
};

struct run {
	struct pt_decoder *decoder;
	const struct pt_stream *streams;
	struct pt_pipeline *pipeline;
	struct progress *progress;
	uint64_t start_ns;
	struct pt_totals totals;
	VECTOR(struct lane) heap; // of those that have events, the earliest first
};

struct pt_decoder *pt_decoder_create(const struct pt_job *job)
{
	struct pt_decoder *decoder = NEW(struct pt_decoder);

	decoder->job = *job;
	decoder->commons.sideband = &decoder->job.sideband;
	decoder->graph = pt_graph_create();
	return decoder;
}

void pt_decoder_destroy(struct pt_decoder *decoder)
{
	VECTOR_FOR_EACH(thread, &decoder->threads) {
		if (*thread)
			pt_thread_deinit(*thread);
		free(*thread);
	}
	VECTOR_DEINIT(&decoder->threads);
	pt_graph_destroy(decoder->graph);
	free(decoder);
}

static struct pt_thread *thread_of(struct pt_decoder *decoder, struct pt_task task,
				   uint64_t time_ns)
{
	const struct pt_job *job = &decoder->job;
	uint32_t number = job->sideband.thread_of(job->sideband.context, task, time_ns);

	VECTOR_RESERVE(&decoder->threads, (size_t)number + 1);
	decoder->threads.count = larger(decoder->threads.count, (size_t)number + 1);

	struct pt_thread **thread = &decoder->threads.items[number];

	if (!*thread) {
		*thread = NEW(struct pt_thread);
		(*thread)->number = number;
		(*thread)->commons = &decoder->commons;
		pt_stack_init(&(*thread)->stack, job->writer, job->catalog, number);
	}
	return *thread;
}

// It falls to the thread that ran last, unless that has moved to another stream.
static void take_loss(struct run *run, struct lane *lane)
{
	const struct pt_sideband *sideband = &run->decoder->job.sideband;
	struct pt_thread *thread = lane->thread;

	if (!thread || thread->stream != lane->index)
		thread = thread_of(run->decoder,
				   sideband->task_at(sideband->context, &run->streams[lane->index],
						     lane->time_ns, 0, PT_MOMENT_ENABLED),
				   lane->time_ns);
	thread->stack.time_ns = larger(thread->stack.time_ns, lane->time_ns);
	lane->events.loss = TAKE(lane->loss);
	if (thread->stream == lane->index || thread->is_away)
		pt_lose_thread(thread, lane->events.loss);
	else
		pt_tell_gap(thread, lane->events.loss);
}

static void end_batch(const struct run *run, struct lane *lane)
{
	const struct pt_flow *flow = &lane->batch->flow;

	if (!run->decoder->job.setup.has_tsc)
		lane->time_ns = lane->events.base_ns += flow->instructions;
	lane->time_ns = larger(lane->time_ns, flow->packets.last_ns);
	lane->flows_on = flow->reaches_next;
	run->decoder->end_ns = larger(run->decoder->end_ns, lane->time_ns);
}

// Returns false at the stream's end.
static bool take_batch(struct run *run, struct lane *lane)
{
	if (lane->batch)
		end_batch(run, lane);
	lane->batch = pt_pipeline_next(run->pipeline, lane->index);
	if (!lane->batch)
		return false;

	const struct pt_flow *flow = &lane->batch->flow;

	pt_totals_add(&run->totals, lane->batch);
	if (run->progress)
		progress_advance(run->progress, lane->batch->segment.taken);
	lane->loss = lane->batch->segment.loss;
	lane->time_ns = lane->time_ns ?: flow->packets.first_ns;
	lane->events.next = lane->events.searched = flow->events;
	lane->events.end = flow->events + flow->count;
	return true;
}

static bool find_events(struct run *run, struct lane *lane)
{
	while (!lane->loss && lane->events.next == lane->events.end)
		if (!take_batch(run, lane))
			return false;
	return true;
}

static uint64_t next_time(const struct lane *lane)
{
	return lane->loss ? lane->time_ns : pt_event_time(lane->events.next) + lane->events.base_ns;
}

// The earliest time at which the task may have a turn in the lane.
static uint64_t next_turn(const struct lane *lane, struct pt_task task)
{
	const struct pt_event *turn = lane->events.next;

	if (lane->loss)
		return lane->time_ns;
	for (size_t hops = 0; turn < lane->events.end; turn += turn->turn_size)
		if (pt_is_same_task(turn->task, task) || ++hops == TURNS_AHEAD_MAX)
			return pt_event_time(turn) + lane->events.base_ns;
	return lane->batch->flow.packets.last_ns + lane->events.base_ns;
}

// The lane whose events are being taken is the heap's first.
static uint64_t horizon(void *context, struct pt_task task)
{
	const struct run *run = context;
	uint64_t time_ns = UINT64_MAX;

	for (size_t i = 1; i < run->heap.count; i++) {
		const struct lane *lane = &run->heap.items[i];

		if (run->streams[lane->index].cpu >= 0)
			time_ns = smaller(time_ns, next_turn(lane, task));
	}
	return time_ns;
}

static void take_task(struct run *run, struct lane *lane)
{
	uint64_t time_ns = next_time(lane);
	const struct pt_event *event = lane->events.next++;

	if (pt_event_kind(event) == PT_EVENT_FIRST_TASK && lane->flows_on && lane->thread) {
		lane->events.next += lane->events.next < lane->events.end &&
				     pt_event_kind(lane->events.next) == PT_EVENT_FOUND;
		return;
	}

	struct pt_thread *thread = lane->thread = thread_of(run->decoder, event->task, time_ns);

	lane->events.task = event->task;
	thread->stream = lane->index;
	thread->has_new_program |= thread->program && thread->program != event->program;
	thread->program = event->program;
}

// A batch's first event tells of a task.
static void take_turn(struct run *run, struct lane *lane)
{
	if (lane->loss) {
		take_loss(run, lane);
	} else {
		take_task(run, lane);
		pt_thread_take(lane->thread, &lane->events);
	}
}

// With no clock, a later run's instructions count on from the last.
static struct lane new_lane(struct run *run, size_t index)
{
	uint64_t base_ns = run->decoder->job.setup.has_tsc ? 0 : run->start_ns;

	return (struct lane){ .index = index,
			      .events = { .base_ns = base_ns, .horizon = horizon, .context = run },
			      .time_ns = base_ns };
}

static void sift_down(struct run *run, size_t at)
{
	struct lane *heap = run->heap.items;

	for (size_t child; (child = 2 * at + 1) < run->heap.count; at = child) {
		if (child + 1 < run->heap.count &&
		    next_time(&heap[child + 1]) < next_time(&heap[child]))
			child++;
		if (next_time(&heap[at]) <= next_time(&heap[child]))
			return;

		struct lane later = heap[at];

		heap[at] = heap[child];
		heap[child] = later;
	}
}

static void merge(struct run *run, size_t stream_count)
{
	for (size_t i = 0; i < stream_count; i++)
		run->heap.count -= !find_events(run, VECTOR_PUSH(&run->heap, new_lane(run, i)));
	for (size_t i = run->heap.count; i-- > 0;)
		sift_down(run, i);
	while (run->heap.count && !trace_writer_failed(run->decoder->job.writer)) {
		struct lane *lane = &run->heap.items[0];

		take_turn(run, lane);
		if (!find_events(run, lane))
			*lane = run->heap.items[--run->heap.count];
		sift_down(run, 0);
	}
	VECTOR_DEINIT(&run->heap);
}

static void only_decode(struct run *run, size_t stream_count)
{
	for (size_t i = 0; i < stream_count; i++)
		for (struct lane lane = new_lane(run, i); take_batch(run, &lane);)
			continue;
}

static void end_threads(struct pt_decoder *decoder)
{
	VECTOR_FOR_EACH(thread, &decoder->threads) {
		if (!*thread)
			continue;
		pt_lose_thread(*thread, NULL);
		(*thread)->causes.count = 0;
		decoder->end_ns = larger(decoder->end_ns, (*thread)->stack.time_ns);
	}
}

struct error *pt_decoder_run(struct pt_decoder *decoder, const struct pt_stream *streams,
			     size_t stream_count, struct progress *progress)
{
	struct run run = {
		.decoder = decoder,
		.streams = streams,
		.pipeline =
			pt_pipeline_create(&decoder->job, decoder->graph, streams, stream_count),
		.progress = progress,
		.start_ns = decoder->end_ns,
	};

	if (decoder->job.observer)
		only_decode(&run, stream_count);
	else
		merge(&run, stream_count);
	end_threads(decoder);
	run.totals.errors = decoder->commons.gaps - decoder->totals.errors;
	run.totals.unlisted_errors =
		decoder->commons.unlisted_gaps - decoder->totals.unlisted_errors;
	pt_totals_write(&run.totals, &decoder->totals, &decoder->job);
	return pt_pipeline_destroy(run.pipeline);
}

struct pt_summary pt_decoder_summary(const struct pt_decoder *decoder)
{
	struct pt_summary summary = {
		.bytes = decoder->totals.bytes,
		.instructions = decoder->totals.instructions,
		.errors = decoder->totals.errors,
		.end_ns = decoder->end_ns,
	};

	VECTOR_FOR_EACH(thread, &decoder->threads)
		summary.calls += *thread ? (*thread)->stack.calls : 0;
	return summary;
}
