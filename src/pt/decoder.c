// Merges the streams by time, since a thread moves between CPUs, and hands their events to threads.
#include "pt/decoder.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "pt/thread.h"
#include "pt/totals.h"

enum {
	// Readers hold all gaps in memory.
	GAPS_MAX = 100000
};

struct pt_decoder {
	struct pt_job job;
	struct pt_graph *graph;
	VECTOR(struct pt_thread *) threads; // by their number; NULL for one that PT has not met
	struct pt_totals totals;
	uint64_t end_ns;
};

struct lane {
	size_t index;
	const struct pt_batch *batch;
	struct pt_events events;
	struct pt_thread *thread; // that ran last, or NULL
	uint64_t time_ns;         // up to which its packets have been taken
	bool flows_on;            // from the batch before
};

struct run {
	struct pt_decoder *decoder;
	const struct pt_stream *streams;
	struct pt_pipeline *pipeline;
	struct progress *progress;
	struct pt_totals totals;
	VECTOR(struct lane) heap; // of those that have events, the earliest first
};

struct pt_decoder *pt_decoder_create(const struct pt_job *job)
{
	struct pt_decoder *decoder = NEW(struct pt_decoder);

	decoder->job = *job;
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

static struct pt_thread *thread_of(struct pt_decoder *decoder, struct pt_task task, uint64_t time_ns)
{
	const struct pt_job *job = &decoder->job;
	uint32_t number = job->sideband.thread_of(job->sideband.context, task, time_ns);

	VECTOR_RESERVE(&decoder->threads, (size_t)number + 1);
	decoder->threads.count = larger(decoder->threads.count, (size_t)number + 1);

	struct pt_thread **thread = &decoder->threads.items[number];

	if (!*thread) {
		*thread = NEW(struct pt_thread);
		(*thread)->number = number;
		pt_stack_init(&(*thread)->stack, job->writer, job->catalog, number);
	}
	(*thread)->tid = task.tid;
	return *thread;
}

static void add_gap(struct run *run, struct pt_thread *thread, uint64_t time_ns, const char *reason)
{
	const struct pt_sideband *sideband = &run->decoder->job.sideband;
	bool goes_on = thread->is_lost && thread->loss == reason;

	pt_thread_lose(thread, time_ns);
	thread->loss = reason;
	if (goes_on)
		return;
	if (run->decoder->totals.errors + ++run->totals.errors > GAPS_MAX)
		run->totals.unlisted_errors++;
	else
		sideband->add_gap(sideband->context, thread->number, thread->stack.time_ns, reason);
}

static void add_stream_gap(struct run *run, struct lane *lane, const char *reason)
{
	const struct pt_sideband *sideband = &run->decoder->job.sideband;
	struct pt_thread *thread = lane->thread;
	uint64_t time_ns = lane->time_ns ? lane->time_ns : lane->batch->flow.packets.first_ns;

	if (!thread)
		thread = thread_of(run->decoder,
				   sideband->task_at(sideband->context, &run->streams[lane->index],
						     time_ns, 0, PT_MOMENT_ENABLED),
				   time_ns);
	add_gap(run, thread, time_ns, reason);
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
	if (lane->batch->segment.loss && !run->decoder->job.observer)
		add_stream_gap(run, lane, lane->batch->segment.loss);
	lane->events = (struct pt_events){ flow->events, flow->events + flow->count,
					   lane->events.base_ns, flow->events };
	return true;
}

static bool find_events(struct run *run, struct lane *lane)
{
	while (lane->events.next == lane->events.end)
		if (!take_batch(run, lane))
			return false;
	return true;
}

static uint64_t next_time(const struct lane *lane)
{
	return pt_event_time(lane->events.next) + lane->events.base_ns;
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

	thread->has_new_program |= thread->program && thread->program != event->program;
	thread->program = event->program;
}

// Up to the next that may be another thread's. A batch's first event tells of a task.
static void take_events(struct run *run, struct lane *lane)
{
	struct pt_events *events = &lane->events;

	take_task(run, lane);
	while (events->next < events->end && pt_event_kind(events->next) < PT_EVENT_TASK) {
		if (pt_event_kind(events->next) == PT_EVENT_LOST) {
			add_gap(run, lane->thread, next_time(lane), events->next->reason);
			events->next++;
		} else if (!pt_thread_take(lane->thread, events)) {
			add_gap(run, lane->thread, 0, "calls nest deeper than 4,194,304");
		}
	}
}

static void sift_down(struct run *run, size_t at)
{
	struct lane *heap = run->heap.items;

	for (size_t child; (child = 2 * at + 1) < run->heap.count; at = child) {
		if (child + 1 < run->heap.count && next_time(&heap[child + 1]) < next_time(&heap[child]))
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
		run->heap.count -= !find_events(run, VECTOR_PUSH(&run->heap, (struct lane){ i }));
	for (size_t i = run->heap.count; i-- > 0;)
		sift_down(run, i);
	while (run->heap.count && !trace_writer_failed(run->decoder->job.writer)) {
		struct lane *lane = &run->heap.items[0];

		take_events(run, lane);
		if (!find_events(run, lane))
			*lane = run->heap.items[--run->heap.count];
		sift_down(run, 0);
	}
	VECTOR_DEINIT(&run->heap);
}

static void only_decode(struct run *run, size_t stream_count)
{
	for (size_t i = 0; i < stream_count; i++)
		for (struct lane lane = { i }; take_batch(run, &lane);)
			continue;
}

static void end_threads(struct pt_decoder *decoder)
{
	VECTOR_FOR_EACH(thread, &decoder->threads) {
		if (!*thread)
			continue;
		pt_thread_lose(*thread, 0);
		(*thread)->loss = NULL;
		decoder->end_ns = larger(decoder->end_ns, (*thread)->stack.time_ns);
	}
}

struct error *pt_decoder_run(struct pt_decoder *decoder, const struct pt_stream *streams,
			     size_t stream_count, struct progress *progress)
{
	struct run run = {
		.decoder = decoder,
		.streams = streams,
		.pipeline = pt_pipeline_create(&decoder->job, decoder->graph, streams, stream_count),
		.progress = progress,
	};

	if (decoder->job.observer)
		only_decode(&run, stream_count);
	else
		merge(&run, stream_count);
	end_threads(decoder);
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
