#include "pt/pipeline.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/threads.h"

enum {
	// One thread writes the calls, which takes a good part of the time.
	WORKERS_MAX = 8,
	BATCHES_PER_WORKER = 4,
	// A segment's events then fit a core's own cache. Each stream holds one, so many get less.
	SEGMENT_SIZE_MAX = 32 << 10,
	SEGMENT_SIZE_MIN = 4 << 10,
	ALL_SEGMENTS_SIZE = 1 << 20,
};

struct lane {
	struct pt_cutter cutter;
	struct pt_batch *in_use, *first, *last;
	uint64_t frontier; // where its next segment begins, in a unit that is the same for all
};

struct pt_pipeline {
	const struct pt_job *job;
	struct pt_graph *graph;
	struct pt_walker *own_walker;
	size_t segment_size, queued_max;
	VECTOR(pthread_t) threads;

	pthread_mutex_t lock; // of all that follows
	pthread_cond_t has_room, has_result;
	VECTOR(struct lane) lanes;
	struct pt_batch *spare;
	size_t queued;
	struct error *error;
	bool is_ending;
};

static bool has_more(const struct pt_pipeline *pipeline, const struct lane *lane)
{
	return !pipeline->error && !pt_cutter_is_done(&lane->cutter);
}

// The streams are used in time order, so the one that lags will be needed first.
static struct lane *lane_to_advance(const struct pt_pipeline *pipeline)
{
	struct lane *best = NULL;

	if (pipeline->queued >= pipeline->queued_max)
		return NULL;
	VECTOR_FOR_EACH(lane, &pipeline->lanes)
		if (has_more(pipeline, lane) && (!best || lane->frontier < best->frontier))
			best = lane;
	return best;
}

static struct pt_batch *enqueue(struct pt_pipeline *pipeline, struct lane *lane)
{
	struct pt_batch *batch = pipeline->spare ? pipeline->spare : NEW(struct pt_batch);
	const struct buffer *rest = &lane->cutter.rest;

	pipeline->spare = TAKE(batch->next);
	batch->is_ready = false;
	pipeline->error = pt_cutter_next(&lane->cutter, pipeline->segment_size, &batch->segment);
	if (pipeline->error)
		batch->segment.size = 0;
	lane->frontier = pipeline->job->setup.has_tsc ? pt_header_tsc(rest->bytes, rest->size,
								      batch->segment.reference_tsc)
						      : lane->cutter.offset;
	*(lane->first ? &lane->last->next : &lane->first) = batch;
	lane->last = batch;
	pipeline->queued++;
	return batch;
}

// It is called with the lock, and lets go of it meanwhile.
static void decode(struct pt_pipeline *pipeline, struct lane *lane, struct pt_walker *walker)
{
	struct pt_batch *batch = enqueue(pipeline, lane);

	pthread_mutex_unlock(&pipeline->lock);
	pt_walker_run(walker, &batch->segment, &batch->flow);
	pthread_mutex_lock(&pipeline->lock);
	batch->is_ready = true;
	pthread_cond_signal(&pipeline->has_result);
}

static void *work(void *context)
{
	struct pt_pipeline *pipeline = context;
	struct pt_walker *walker = pt_walker_create(pipeline->job, pipeline->graph);

	pthread_mutex_lock(&pipeline->lock);
	while (!pipeline->is_ending) {
		struct lane *lane = lane_to_advance(pipeline);

		if (lane)
			decode(pipeline, lane, walker);
		else
			pthread_cond_wait(&pipeline->has_room, &pipeline->lock);
	}
	pthread_mutex_unlock(&pipeline->lock);
	pt_walker_destroy(walker);
	return NULL;
}

static unsigned count_workers(const struct pt_job *job)
{
	if (job->observer && (job->observer->instruction || job->observer->time))
		return 1;
	return (unsigned)smaller(job->workers ?: usable_cpus(), WORKERS_MAX);
}

static void start_threads(struct pt_pipeline *pipeline, unsigned count)
{
	pthread_t thread;

	while (pipeline->threads.count < count && worker_start(&thread, work, pipeline))
		VECTOR_PUSH(&pipeline->threads, thread);
}

struct pt_pipeline *pt_pipeline_create(const struct pt_job *job, struct pt_graph *graph,
				       const struct pt_stream *streams, size_t stream_count)
{
	struct pt_pipeline *pipeline = NEW(struct pt_pipeline);
	unsigned workers = count_workers(job);

	*pipeline = (struct pt_pipeline){
		.job = job,
		.graph = graph,
		.own_walker = pt_walker_create(job, graph),
		.segment_size = smaller(
			larger(ALL_SEGMENTS_SIZE / larger(stream_count, 1), SEGMENT_SIZE_MIN),
			SEGMENT_SIZE_MAX),
		.queued_max = workers > 1 ? workers * BATCHES_PER_WORKER : 0,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
		.has_result = PTHREAD_COND_INITIALIZER,
	};
	for (size_t i = 0; i < stream_count; i++)
		VECTOR_PUSH(&pipeline->lanes, (struct lane){ pt_cutter_over(&streams[i]) });
	start_threads(pipeline, workers - 1);
	return pipeline;
}

static void free_batches(struct pt_batch *batch)
{
	while (batch) {
		struct pt_batch *next = batch->next;

		buffer_deinit(&batch->segment.bytes);
		free(batch->flow.events);
		free(batch);
		batch = next;
	}
}

struct error *pt_pipeline_destroy(struct pt_pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);
	pipeline->is_ending = true;
	pthread_cond_broadcast(&pipeline->has_room);
	pthread_mutex_unlock(&pipeline->lock);
	VECTOR_FOR_EACH(thread, &pipeline->threads)
		pthread_join(*thread, NULL);
	VECTOR_FOR_EACH(lane, &pipeline->lanes) {
		pt_cutter_deinit(&lane->cutter);
		free_batches(lane->in_use);
		free_batches(lane->first);
	}

	struct error *error = pipeline->error;

	free_batches(pipeline->spare);
	pt_walker_destroy(pipeline->own_walker);
	VECTOR_DEINIT(&pipeline->threads);
	VECTOR_DEINIT(&pipeline->lanes);
	free(pipeline);
	return error;
}

static void await_first(struct pt_pipeline *pipeline, struct lane *lane)
{
	while (lane->first ? !lane->first->is_ready : has_more(pipeline, lane)) {
		struct lane *wanted = lane->first ? lane_to_advance(pipeline) : lane;

		if (wanted)
			decode(pipeline, wanted, pipeline->own_walker);
		else
			pthread_cond_wait(&pipeline->has_result, &pipeline->lock);
	}
}

const struct pt_batch *pt_pipeline_next(struct pt_pipeline *pipeline, size_t stream)
{
	struct lane *lane = &pipeline->lanes.items[stream];

	pthread_mutex_lock(&pipeline->lock);
	if (lane->in_use) {
		lane->in_use->next = pipeline->spare;
		pipeline->spare = lane->in_use;
	}
	await_first(pipeline, lane);
	lane->in_use = lane->first;
	if (lane->in_use) {
		lane->first = TAKE(lane->in_use->next);
		pipeline->queued--;
		pthread_cond_signal(&pipeline->has_room);
	}
	pthread_mutex_unlock(&pipeline->lock);
	return lane->in_use;
}
