#include "view/viewer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/threads.h"
#include "trace/format.h"
#include "view/jobs.h"
#include "view/timeline/timeline.h"

enum {
	DEFAULT_WIDTH = 1000,
	DEFAULT_DEPTHS = 64,
	PREPARED_WIDTH = 2000,
	PREPARED_THREADS = 32,
};

struct viewer {
	const struct trace *trace;
	struct jobs *jobs;
	pthread_mutex_t timeline_lock;
	struct view_timeline *timeline;
	pthread_t preparer;
	bool has_preparer;
	atomic_bool is_asked;
};

static bool has_grown(const struct trace *trace)
{
	AUTO_FREE char *path = trace_lasting_path(trace);
	struct stat status;

	return !stat(path, &status) && (uint64_t)status.st_size > trace->file_size;
}

// A side that is left out yields to the other, so that the window is never empty.
static struct time_window timeline_window(const struct query *query, const struct trace *trace)
{
	struct time_window extent = trace_extent(trace);
	uint64_t to_ns = query_number(
		query, PARAMETER_TO,
		larger(smaller(extent.to_ns, TIME_NS_MAX), query->numbers[PARAMETER_FROM] + 1));

	return (struct time_window){
		query_number(query, PARAMETER_FROM, smaller(extent.from_ns, to_ns - 1)), to_ns
	};
}

// Reads for the first picture while the browser is still starting.
static void *prepare(void *context)
{
	struct viewer *viewer = context;
	uint32_t threads[PREPARED_THREADS];
	const struct timeline_request request = {
		.window = timeline_window(&(struct query){ 0 }, viewer->trace),
		.width = PREPARED_WIDTH,
		.depth_count = DEFAULT_DEPTHS,
		.threads = threads,
		.thread_count = smaller(viewer->trace->threads.count, PREPARED_THREADS),
	};

	for (uint32_t i = 0; i < PREPARED_THREADS; i++)
		threads[i] = i;
	pthread_mutex_lock(&viewer->timeline_lock);
	for (bool is_ready = false; !is_ready && !viewer->is_asked;)
		is_ready = view_timeline_prepare(viewer->timeline, &request);
	pthread_mutex_unlock(&viewer->timeline_lock);
	return NULL;
}

struct error *viewer_create(const struct trace *trace, struct viewer **viewer)
{
	AUTO_DESTROY(viewer) struct viewer *created = NEW(struct viewer);
	AUTO_FREE char *path = trace_lasting_path(trace);

	created->trace = trace;
	pthread_mutex_init(&created->timeline_lock, NULL);
	TRY(view_timeline_create(path, trace->file_size, &created->timeline));
	TRY(jobs_create(trace, &created->jobs));
	created->has_preparer = worker_start(&created->preparer, prepare, created);
	*viewer = TAKE(created);
	return NULL;
}

void viewer_destroy(struct viewer *viewer)
{
	viewer->is_asked = true;
	if (viewer->has_preparer)
		pthread_join(viewer->preparer, NULL);
	if (viewer->jobs)
		jobs_destroy(viewer->jobs);
	if (viewer->timeline)
		view_timeline_destroy(viewer->timeline);
	pthread_mutex_destroy(&viewer->timeline_lock);
	free(viewer);
}

static struct error *answer_timeline(struct viewer *viewer, struct query *query, struct json *json)
{
	const struct trace *trace = viewer->trace;

	if (!(query->given & TAKES(THREADS)))
		for (uint32_t i = 0; i < smaller(trace->threads.count, TIMELINE_THREADS_MAX); i++)
			VECTOR_PUSH(&query->threads, i);
	if (query->threads.count > TIMELINE_THREADS_MAX)
		return error_new("threads: at most %d can be drawn at once", TIMELINE_THREADS_MAX);

	const struct timeline_request request = {
		.window = timeline_window(query, trace),
		.width = (uint32_t)query_number(query, PARAMETER_WIDTH, DEFAULT_WIDTH),
		.first_depth = (uint32_t)query->numbers[PARAMETER_FIRST_DEPTH],
		.depth_count = (uint32_t)query_number(query, PARAMETER_DEPTHS, DEFAULT_DEPTHS),
		.threads = query->threads.items,
		.thread_count = query->threads.count,
	};

	viewer->is_asked = true;
	jobs_give_way(viewer->jobs);
	pthread_mutex_lock(&viewer->timeline_lock);
	view_timeline_answer(viewer->timeline, &request, &json->text);
	jobs_note_health(viewer->jobs, view_timeline_trace(viewer->timeline));
	pthread_mutex_unlock(&viewer->timeline_lock);
	return NULL;
}

static struct error *answer_at_once(struct viewer *viewer, const struct route *route,
				    struct query *query, struct json *json)
{
	if (route->kind == ROUTE_TIMELINE)
		return answer_timeline(viewer, query, json);
	if (route->kind == ROUTE_SEARCH) {
		answer_search(viewer->trace, query->text, json);
		return NULL;
	}

	struct trace_health health = jobs_health(viewer->jobs);

	health.has_grown = has_grown(viewer->trace);
	answer_trace(viewer->trace, &health, json);
	return NULL;
}

enum answer_status viewer_answer(struct viewer *viewer, const char *path,
				 const struct query_pair *pairs, size_t count, struct json *json)
{
	const struct route *route = route_find(path);
	CLEANUP(query_deinit) struct query query = { 0 };

	if (!route) {
		json_error(json, error_new("there is nothing at '%.80s'", path));
		return ANSWER_NOT_FOUND;
	}

	struct error *error =
		query_parse(&query, pairs, count, route->optional, route->required, viewer->trace);

	if (!error && route->read)
		return jobs_ask(viewer->jobs, route, &query, json);
	if (!error)
		error = answer_at_once(viewer, route, &query, json);
	if (!error)
		return ANSWER_READY;
	json_error(json, error);
	return ANSWER_BAD_REQUEST;
}
