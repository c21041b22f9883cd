#include "code/read_ahead.h"

#include "base/memory.h"
#include "base/threads.h"
#include "code/image_kinds.h"

enum {
	IMAGES_MAX = 8 // each keeps its DWARF in memory, and up to three descriptors
};

struct read_ahead {
	pthread_t thread;
	bool has_thread;
	pthread_mutex_t lock; // for what follows, which the thread reads
	pthread_cond_t changed;
	struct code_image *images[IMAGES_MAX];
	size_t count;
	bool is_ending;
};

struct read_ahead *read_ahead_create(void)
{
	struct read_ahead *ahead = NEW(struct read_ahead);

	pthread_mutex_init(&ahead->lock, NULL);
	pthread_cond_init(&ahead->changed, NULL);
	return ahead;
}

// NULL once it is time to end.
static struct code_image *await_image(struct read_ahead *ahead, size_t index)
{
	pthread_mutex_lock(&ahead->lock);
	while (index == ahead->count && !ahead->is_ending)
		pthread_cond_wait(&ahead->changed, &ahead->lock);
	struct code_image *image = ahead->is_ending ? NULL : ahead->images[index];

	pthread_mutex_unlock(&ahead->lock);
	return image;
}

static void *read_images(void *ahead)
{
	struct code_image *image;

	for (size_t i = 0; (image = await_image(ahead, i)); i++)
		image->kind->read_ahead(image);
	return NULL;
}

void read_ahead_add(struct read_ahead *ahead, struct code_image *image)
{
	if (ahead->count == IMAGES_MAX || !image->kind->read_ahead)
		return;
	for (size_t i = 0; i < ahead->count; i++)
		if (ahead->images[i] == image)
			return;
	if (!ahead->count)
		ahead->has_thread = worker_start(&ahead->thread, read_images, ahead);
	pthread_mutex_lock(&ahead->lock);
	ahead->images[ahead->count++] = image;
	pthread_cond_signal(&ahead->changed);
	pthread_mutex_unlock(&ahead->lock);
}

void read_ahead_destroy(struct read_ahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->is_ending = true;
	pthread_cond_signal(&ahead->changed);
	pthread_mutex_unlock(&ahead->lock);
	if (ahead->has_thread)
		pthread_join(ahead->thread, NULL);
	pthread_cond_destroy(&ahead->changed);
	pthread_mutex_destroy(&ahead->lock);
	free(ahead);
}
