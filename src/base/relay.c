#include "base/relay.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/threads.h"

enum {
	BATCH_ITEMS = 4096,
	BATCHES = 8,
};

struct relay {
	size_t item_size;
	relay_taker *take;
	void *context;
	uint8_t *items;
	size_t filled; // of the batch after those that were given
	bool has_tried_thread, has_thread;
	pthread_t thread;

	pthread_mutex_t lock; // of what follows
	pthread_cond_t changed;
	size_t given, taken; // batches
	bool is_ending;
};

struct relay *relay_create(size_t item_size, relay_taker *take, void *context)
{
	struct relay *relay = NEW(struct relay);

	*relay = (struct relay){
		.item_size = item_size,
		.take = take,
		.context = context,
		.items = xreallocarray(NULL, (size_t)BATCHES * BATCH_ITEMS, item_size),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	return relay;
}

static uint8_t *batch_at(const struct relay *relay, size_t number)
{
	return relay->items + number % BATCHES * BATCH_ITEMS * relay->item_size;
}

static void *take_batches(void *context)
{
	struct relay *relay = context;

	pthread_mutex_lock(&relay->lock);
	while (relay->taken < relay->given || !relay->is_ending) {
		if (relay->taken == relay->given) {
			pthread_cond_wait(&relay->changed, &relay->lock);
			continue;
		}
		pthread_mutex_unlock(&relay->lock);
		relay->take(relay->context, batch_at(relay, relay->taken), BATCH_ITEMS);
		pthread_mutex_lock(&relay->lock);
		relay->taken++;
		pthread_cond_signal(&relay->changed);
	}
	pthread_mutex_unlock(&relay->lock);
	return NULL;
}

static void give_batch(struct relay *relay)
{
	if (!relay->has_tried_thread)
		relay->has_thread =
			usable_cpus() > 1 && worker_start(&relay->thread, take_batches, relay);
	relay->has_tried_thread = true;
	relay->filled = 0;
	if (!relay->has_thread) {
		relay->take(relay->context, relay->items, BATCH_ITEMS);
		return;
	}
	pthread_mutex_lock(&relay->lock);
	relay->given++;
	pthread_cond_signal(&relay->changed);
	while (relay->given - relay->taken == BATCHES)
		pthread_cond_wait(&relay->changed, &relay->lock);
	pthread_mutex_unlock(&relay->lock);
}

void *relay_next(struct relay *relay)
{
	if (relay->filled == BATCH_ITEMS)
		give_batch(relay);
	return batch_at(relay, relay->given) + relay->filled++ * relay->item_size;
}

void relay_destroy(struct relay *relay)
{
	if (relay->has_thread) {
		pthread_mutex_lock(&relay->lock);
		relay->is_ending = true;
		pthread_cond_signal(&relay->changed);
		pthread_mutex_unlock(&relay->lock);
		pthread_join(relay->thread, NULL);
	}
	relay->take(relay->context, batch_at(relay, relay->given), relay->filled);
	free(relay->items);
	free(relay);
}
