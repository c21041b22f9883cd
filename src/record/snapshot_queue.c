#include "record/snapshot_queue.h"

#include <signal.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "base/private_file.h"
#include "record/snapshot_names.h"

enum {
	// The program and the recorder come first, but a busy machine must still get its snapshots.
	WRITER_NICENESS = 5,
};

static struct error *write_file(struct snapshot_job *job)
{
	CLEANUP(private_file_deinit) struct private_file file = { .fd = -1 };

	TRY(private_file_init(&file, job->path));
	TRY(error_context(ring_snapshot_write(job->snapshot, file.fd, &job->size), "%s",
			  job->path));
	return private_file_publish(&file, false);
}

static void write_first(struct snapshot_queue *queue, struct snapshot_job *job)
{
	job->path = snapshot_free_path(queue->stem, &queue->number);
	job->error = write_file(job);
	queue->number += !job->error;
}

static void *run_thread(void *context)
{
	struct snapshot_queue *queue = context;

	// On Linux, each thread has its own.
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + WRITER_NICENESS);
	write_first(queue, STAILQ_FIRST(&queue->jobs));
	return NULL;
}

// Signals are left to the recording's thread, which also does the work if no other can start.
static void start_first(struct snapshot_queue *queue)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	queue->has_thread = !pthread_create(&queue->thread, NULL, run_thread, queue);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!queue->has_thread)
		write_first(queue, STAILQ_FIRST(&queue->jobs));
}

void snapshot_queue_init(struct snapshot_queue *queue, char *stem)
{
	*queue = (struct snapshot_queue){ .stem = stem, .number = 1 };
	STAILQ_INIT(&queue->jobs);
}

void snapshot_queue_deinit(struct snapshot_queue *queue)
{
	for (struct snapshot_job *job; (job = snapshot_queue_collect(queue, true));)
		snapshot_job_destroy(job);
	free(queue->stem);
}

const struct snapshot_job *snapshot_queue_add(struct snapshot_queue *queue, struct snapshot_job job)
{
	struct snapshot_job *added = NEW(struct snapshot_job);

	*added = job;
	STAILQ_INSERT_TAIL(&queue->jobs, added, link);
	if (queue->count++ == 0)
		start_first(queue);
	return added;
}

struct snapshot_job *snapshot_queue_collect(struct snapshot_queue *queue, bool wait)
{
	struct snapshot_job *job = STAILQ_FIRST(&queue->jobs);

	if (!job || (queue->has_thread &&
		     (wait ? pthread_join : pthread_tryjoin_np)(queue->thread, NULL) != 0))
		return NULL;
	STAILQ_REMOVE_HEAD(&queue->jobs, link);
	if (--queue->count > 0)
		start_first(queue);
	return job;
}

void snapshot_job_destroy(struct snapshot_job *job)
{
	ring_snapshot_destroy(job->snapshot);
	free(job->reason);
	free(job->path);
	error_free(job->error);
	free(job);
}
