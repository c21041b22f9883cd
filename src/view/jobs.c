#include "view/jobs.h"

#include <sys/resource.h>
#include <time.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/threads.h"
#include "base/units.h"
#include "trace/file/storage.h"

#define PATIENCE_NS (200 * NS_PER_MS)
#define GIVING_WAY_NS (150 * NS_PER_MS)
#define ABANDONED_AFTER_NS (2 * NS_PER_S)

enum {
	WORKERS = 4,
	BRIEF_WORKERS = 2, // among those: they take only what is usually brief
	WORKER_NICENESS = 10,
	UNANSWERED_MAX = 64,
	ANSWERED_MAX = 64,
	ANSWERED_BYTES_MAX = 32 << 20,
};

enum job_state {
	JOB_WAITING,
	JOB_RUNNING,
	JOB_ABANDONED, // but still running
	JOB_ANSWERED,
};

struct job {
	struct progress_watcher watcher;
	struct jobs *jobs;
	const struct route *route;
	struct query query;
	struct buffer key;
	enum job_state state;
	uint64_t asked_ns;
	double share_done;
	enum answer_status status;
	struct json answer;
};

struct worker {
	struct jobs *jobs;
	pthread_t thread;
	struct trace *trace; // once it has needed one
};

struct jobs {
	const struct trace *trace;
	struct worker workers[WORKERS];
	size_t worker_count;
	// It guards what follows, and of each job the state, `asked_ns` and `share_done`.
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VECTOR(struct job *) list; // the one last asked about is last
	struct trace_health health;
	uint64_t resume_ns; // until when long jobs give way
	bool is_closing;
};

static void job_destroy(struct job *job)
{
	query_deinit(&job->query);
	buffer_deinit(&job->key);
	json_deinit(&job->answer);
	free(job);
}

static struct job *unlist(struct jobs *jobs, const struct job *job)
{
	struct job **place = jobs->list.items;

	while (*place != job)
		place++;

	struct job *found = *place;

	for (; place < VECTOR_LAST(&jobs->list); place++)
		place[0] = place[1];
	jobs->list.count--;
	return found;
}

static bool is_unwanted(const struct job *job)
{
	return job->jobs->is_closing || monotonic_ns() - job->asked_ns > ABANDONED_AFTER_NS;
}

// Drops what nobody waits for, and the oldest answers. Returns how many jobs have none yet.
static size_t tidy(struct jobs *jobs)
{
	size_t unanswered = 0, answered = 0, bytes = 0;

	for (size_t i = jobs->list.count; i-- > 0;) {
		struct job *job = jobs->list.items[i];
		bool is_dropped = job->state == JOB_WAITING && is_unwanted(job);

		if (job->state == JOB_ANSWERED) {
			is_dropped = ++answered > ANSWERED_MAX || bytes > ANSWERED_BYTES_MAX;
			bytes += job->answer.text.capacity;
		} else if (!is_dropped) {
			unanswered++;
		}
		if (is_dropped)
			job_destroy(unlist(jobs, job));
	}
	return unanswered;
}

static void watch_job(struct progress_watcher *watcher, double share_done)
{
	struct job *job = (struct job *)watcher;

	pthread_mutex_lock(&job->jobs->lock);
	if (share_done > job->share_done)
		job->share_done = share_done;
	if (is_unwanted(job)) {
		job->state = JOB_ABANDONED;
		watcher->has_given_up = true;
	}

	uint64_t resume_ns =
		job->route->kind == ROUTE_BRIEF || watcher->has_given_up ? 0 : job->jobs->resume_ns;

	pthread_mutex_unlock(&job->jobs->lock);
	if (resume_ns > monotonic_ns()) {
		const struct timespec until = timespec_of(resume_ns);

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	}
}

char *trace_lasting_path(const struct trace *trace)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", trace->storage->fd);

	return xstrdup(access(link, R_OK) == 0 ? link : trace->path);
}

static struct error *open_again(const struct trace *first, struct trace **trace)
{
	AUTO_FREE char *path = trace_lasting_path(first);
	AUTO_DESTROY(trace) struct trace *opened = NULL;

	TRY(error_context(trace_open_part(path, first->file_size, &opened), "cannot read %s again",
			  first->path));
	if (opened->header.start_monotonic_ns != first->header.start_monotonic_ns ||
	    opened->threads.count < first->threads.count ||
	    opened->functions.count < first->functions.count)
		return error_remedy(error_new("%s has been overwritten", first->path),
				    "run weft view again");
	*trace = TAKE(opened);
	return NULL;
}

static void run_job(struct worker *worker, struct job *job)
{
	struct error *error = worker->trace ? NULL : open_again(job->jobs->trace, &worker->trace);

	job->status = ANSWER_FAILED;
	if (!error) {
		error = route_read(job->route, worker->trace, &job->query, &job->watcher,
				   &job->answer);
		job->status = error ? ANSWER_NOT_FOUND : ANSWER_READY;
	}
	if (error)
		json_error(&job->answer, error);
}

static void note_health(struct trace_health *health, const struct trace *trace)
{
	if (!health->damage && trace->damage)
		health->damage = xstrdup(trace->damage);
	health->lost = larger(health->lost, trace->totals.lost);
	health->gaps = larger(health->gaps, trace->totals.gaps);
	health->unmeasured_gaps = larger(health->unmeasured_gaps, trace->totals.unmeasured_gaps);
}

// The latest comes first, since it is what the page now shows.
static struct job *next_job(struct jobs *jobs, bool only_brief)
{
	tidy(jobs);
	for (size_t i = jobs->list.count; i-- > 0;) {
		struct job *job = jobs->list.items[i];

		if (job->state == JOB_WAITING && (!only_brief || job->route->kind == ROUTE_BRIEF))
			return job;
	}
	return NULL;
}

static void *run_worker(void *context)
{
	struct worker *worker = context;
	struct jobs *jobs = worker->jobs;
	bool only_brief = worker < jobs->workers + BRIEF_WORKERS;

	if (!only_brief && getpriority(PRIO_PROCESS, (id_t)gettid()) < WORKER_NICENESS)
		setpriority(PRIO_PROCESS, (id_t)gettid(), WORKER_NICENESS);
	pthread_mutex_lock(&jobs->lock);
	while (!jobs->is_closing) {
		struct job *job = next_job(jobs, only_brief);

		if (!job) {
			pthread_cond_wait(&jobs->changed, &jobs->lock);
			continue;
		}
		job->state = JOB_RUNNING;
		pthread_mutex_unlock(&jobs->lock);
		run_job(worker, job);
		pthread_mutex_lock(&jobs->lock);
		if (worker->trace)
			note_health(&jobs->health, worker->trace);
		if (job->state == JOB_ABANDONED)
			job_destroy(unlist(jobs, job));
		else
			job->state = JOB_ANSWERED;
		pthread_cond_broadcast(&jobs->changed);
	}
	pthread_mutex_unlock(&jobs->lock);
	return NULL;
}

struct error *jobs_create(const struct trace *trace, struct jobs **jobs)
{
	struct jobs *created = NEW(struct jobs);

	created->trace = trace;
	note_health(&created->health, trace);
	pthread_mutex_init(&created->lock, NULL);
	pthread_cond_init(&created->changed, NULL);
	for (; created->worker_count < WORKERS; created->worker_count++) {
		struct worker *worker = &created->workers[created->worker_count];

		worker->jobs = created;
		if (!worker_start(&worker->thread, run_worker, worker)) {
			jobs_destroy(created);
			return error_remedy(error_new("cannot start the viewer's threads"),
					    "see the limit that 'ulimit -u' shows");
		}
	}
	*jobs = created;
	return NULL;
}

void jobs_destroy(struct jobs *jobs)
{
	pthread_mutex_lock(&jobs->lock);
	jobs->is_closing = true;
	pthread_cond_broadcast(&jobs->changed);
	pthread_mutex_unlock(&jobs->lock);
	for (size_t i = 0; i < jobs->worker_count; i++) {
		pthread_join(jobs->workers[i].thread, NULL);
		if (jobs->workers[i].trace)
			trace_destroy(jobs->workers[i].trace);
	}
	VECTOR_FOR_EACH(job, &jobs->list)
		job_destroy(*job);
	VECTOR_DEINIT(&jobs->list);
	pthread_cond_destroy(&jobs->changed);
	pthread_mutex_destroy(&jobs->lock);
	free(jobs->health.damage);
	free(jobs);
}

static struct job *find_job(const struct jobs *jobs, const struct route *route,
			    const struct buffer *key)
{
	VECTOR_FOR_EACH(listed, &jobs->list) {
		struct job *job = *listed;

		if (job->route == route && job->state != JOB_ABANDONED &&
		    job->key.size == key->size && !memcmp(job->key.bytes, key->bytes, key->size))
			return job;
	}
	return NULL;
}

// Returns NULL if there are too many.
static struct job *renew_job(struct jobs *jobs, const struct route *route, struct query *query,
			     const struct buffer *key)
{
	struct job *job = find_job(jobs, route, key);

	if (job) {
		unlist(jobs, job);
	} else if (tidy(jobs) < UNANSWERED_MAX) {
		job = NEW(struct job);
		*job = (struct job){ { watch_job }, jobs, route, *query };
		*query = (struct query){ 0 };
		buffer_put(&job->key, key->bytes, key->size);
		pthread_cond_broadcast(&jobs->changed);
	} else {
		return NULL;
	}
	job->asked_ns = monotonic_ns();
	VECTOR_PUSH(&jobs->list, job);
	return job;
}

static enum answer_status report_job(const struct job *job, struct json *json)
{
	if (job && job->state == JOB_ANSWERED) {
		buffer_put(&json->text, job->answer.text.bytes, job->answer.text.size);
		return job->status;
	}

	AUTO_FREE char *text = xasprintf("{\"progress\":%.3f}", job ? job->share_done : 0);

	buffer_put_text(&json->text, text);
	return ANSWER_PENDING;
}

enum answer_status jobs_ask(struct jobs *jobs, const struct route *route, struct query *query,
			    struct json *json)
{
	CLEANUP(buffer_deinit) struct buffer key = { 0 };
	const struct timespec until = timespec_of(monotonic_ns() + PATIENCE_NS);
	int timed_out = 0;

	query_put_key(query, jobs->trace, &key);
	pthread_mutex_lock(&jobs->lock);

	struct job *job = renew_job(jobs, route, query, &key);

	if (!job) {
		pthread_mutex_unlock(&jobs->lock);
		json_error(json, error_new("too many questions await an answer; ask again soon"));
		return ANSWER_BUSY;
	}
	while (job && job->state != JOB_ANSWERED && !timed_out) {
		timed_out = pthread_cond_clockwait(&jobs->changed, &jobs->lock, CLOCK_MONOTONIC,
						   &until);
		job = find_job(jobs, route, &key); // It may have been dropped meanwhile.
	}

	enum answer_status status = report_job(job, json);

	pthread_mutex_unlock(&jobs->lock);
	return status;
}

void jobs_give_way(struct jobs *jobs)
{
	pthread_mutex_lock(&jobs->lock);
	jobs->resume_ns = monotonic_ns() + GIVING_WAY_NS;
	pthread_mutex_unlock(&jobs->lock);
}

void jobs_note_health(struct jobs *jobs, const struct trace *trace)
{
	pthread_mutex_lock(&jobs->lock);
	note_health(&jobs->health, trace);
	pthread_mutex_unlock(&jobs->lock);
}

struct trace_health jobs_health(struct jobs *jobs)
{
	pthread_mutex_lock(&jobs->lock);

	struct trace_health health = jobs->health;

	pthread_mutex_unlock(&jobs->lock);
	return health;
}
