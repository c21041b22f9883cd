#include "base/feeder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"

enum {
	BATCHES = 8,
};

struct feeder {
	feeder_filler *fill;
	void *context;
	struct buffer batches[BATCHES];
	bool has_thread;
	pthread_t thread;

	pthread_mutex_t lock; // of what follows
	pthread_cond_t changed;
	size_t filled, given; // the last that was given is still in use
	bool has_ended;
};

// Called with the lock, which it lets go meanwhile.
static void fill_next(struct feeder *feeder)
{
	struct buffer *place = &feeder->batches[feeder->filled % BATCHES], batch = *place;

	pthread_mutex_unlock(&feeder->lock);
	batch.size = 0;
	bool has_more = feeder->fill(feeder->context, &batch);

	pthread_mutex_lock(&feeder->lock);
	*place = batch;
	feeder->filled++;
	feeder->has_ended |= !has_more;
	pthread_cond_signal(&feeder->changed);
}

static void *fill_batches(void *context)
{
	struct feeder *feeder = context;

	pthread_mutex_lock(&feeder->lock);
	while (!feeder->has_ended) {
		if (feeder->filled - feeder->given < BATCHES - 1)
			fill_next(feeder);
		else
			pthread_cond_wait(&feeder->changed, &feeder->lock);
	}
	pthread_mutex_unlock(&feeder->lock);
	return NULL;
}

struct feeder *feeder_create(feeder_filler *fill, void *context)
{
	struct feeder *feeder = NEW(struct feeder);

	*feeder = (struct feeder){ fill, context, .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	feeder->has_thread =
		usable_cpus() > 1 && worker_start(&feeder->thread, fill_batches, feeder);
	return feeder;
}

const struct buffer *feeder_next(struct feeder *feeder)
{
	const struct buffer *batch = NULL;

	pthread_mutex_lock(&feeder->lock);
	while (feeder->given == feeder->filled && !feeder->has_ended) {
		if (feeder->has_thread)
			pthread_cond_wait(&feeder->changed, &feeder->lock);
		else
			fill_next(feeder);
	}
	if (feeder->given < feeder->filled)
		batch = &feeder->batches[feeder->given++ % BATCHES];
	// Waking it costs a system call, so it is left a few to fill.
	if (feeder->filled - feeder->given <= BATCHES / 2)
		pthread_cond_signal(&feeder->changed);
	pthread_mutex_unlock(&feeder->lock);
	return batch;
}

void feeder_destroy(struct feeder *feeder)
{
	pthread_mutex_lock(&feeder->lock);
	feeder->has_ended = true;
	pthread_cond_signal(&feeder->changed);
	pthread_mutex_unlock(&feeder->lock);
	if (feeder->has_thread)
		pthread_join(feeder->thread, NULL);
	for (size_t i = 0; i < BATCHES; i++)
		buffer_deinit(&feeder->batches[i]);
	free(feeder);
}
