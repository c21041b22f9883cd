// Writes snapshots one after another on a thread of their own, while the recording goes on.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "trace/write/ring_snapshot.h"

struct snapshot_job {
	struct ring_snapshot *snapshot;
	char *reason;
	uint64_t end_ns;

	// Once it is done.
	char *path;
	uint64_t size;
	struct error *error;

	STAILQ_ENTRY(snapshot_job) link;
};

struct snapshot_queue {
	char *stem;
	uint64_t number; // of the next file
	STAILQ_HEAD(, snapshot_job) jobs;
	size_t count;
	pthread_t thread; // which has the first job
	bool has_thread;
};

// Takes over `stem`.
void snapshot_queue_init(struct snapshot_queue *queue, char *stem);
void snapshot_queue_deinit(struct snapshot_queue *queue);

// Takes over the job's snapshot and reason.
const struct snapshot_job *snapshot_queue_add(struct snapshot_queue *queue,
					      struct snapshot_job job);

// Returns the first job if it is done, or NULL. With `wait`, only an empty queue gives NULL.
struct snapshot_job *snapshot_queue_collect(struct snapshot_queue *queue, bool wait);

void snapshot_job_destroy(struct snapshot_job *job);
DEFINE_AUTO_DESTROY(snapshot_job)
