#include "code/finder.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "code/kernel_image.h"

enum {
	// An image may hold three descriptors: of its file, its debug file, and dwz's shared one.
	DESCRIPTORS_PER_OPEN_FILE = 8,
	OPEN_FILES_MAX = 512,
};

struct code_finder {
	struct image_commons commons;
	struct code_image *kernel, *nowhere;
	pthread_mutex_t lock; // for what follows
	VECTOR(struct code_image *) images;
	VECTOR(char *) keys;     // one for each image; NULL for those that are of no mapping
	struct map image_of_key; // from a key's hash, or the next free number, to its index plus 1
};

// Takes over `key`.
static struct code_image *add_image(struct code_finder *finder, struct code_image *image, char *key)
{
	image->serial = (uint32_t)finder->images.count;
	VECTOR_PUSH(&finder->keys, key);
	return *VECTOR_PUSH(&finder->images, image);
}

static struct code_image *nowhere_create(struct image_commons *commons)
{
	static const struct image_kind kind = { 0 };
	struct code_image *image = NEW(struct code_image);

	code_image_init(image, &kind, commons, &(struct recorded_file){ "[unknown]" });
	image->absence = "nothing was mapped at the address";
	return image;
}

struct code_finder *code_finder_create(const struct code_search *search)
{
	struct code_finder *finder = NEW(struct code_finder);
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	finder->commons.open_files_left =
		smaller(limit.rlim_cur / DESCRIPTORS_PER_OPEN_FILE, OPEN_FILES_MAX);
	code_roots_init(&finder->commons.roots, search);
	pthread_mutex_init(&finder->commons.reading, NULL);
	pthread_mutex_init(&finder->lock, NULL);
	finder->kernel = add_image(finder, kernel_image_create(&finder->commons), NULL);
	finder->nowhere = add_image(finder, nowhere_create(&finder->commons), NULL);
	return finder;
}

void code_finder_destroy(struct code_finder *finder)
{
	VECTOR_FOR_EACH(image, &finder->images)
		code_image_destroy(*image);
	VECTOR_FOR_EACH(key, &finder->keys)
		free(*key);
	VECTOR_DEINIT(&finder->images);
	VECTOR_DEINIT(&finder->keys);
	map_deinit(&finder->image_of_key);
	code_roots_deinit(&finder->commons.roots);
	pthread_mutex_destroy(&finder->commons.reading);
	pthread_mutex_destroy(&finder->lock);
	free(finder);
}

void code_finder_set_kernel(struct code_finder *finder, const struct recorded_kernel *kernel)
{
	kernel_image_set(finder->kernel, kernel);
}

void code_finder_add_kernel_module(struct code_finder *finder, const struct recorded_file *file,
				   uint64_t start, uint64_t end)
{
	kernel_image_add_module(finder->kernel, file, start, end);
}

struct error *code_finder_check(struct code_finder *finder)
{
	const struct code_roots *roots = &finder->commons.roots;

	errno = roots->sysroot_errno;
	if (errno)
		return error_remedy(
			error_errno("cannot use %s as a sysroot", roots->search.sysroot),
			"name a folder that holds the recorded machine's files");
	return kernel_image_check(finder->kernel);
}

// All of a process's own code is one image, since one file names it.
static char *key_of(const struct recorded_file *file)
{
	if (jit_image_suits(file))
		return xasprintf("%d", file->pid);
	AUTO_FREE char *build_id = recorded_build_id(file->build_id);

	return xasprintf("%s %s", build_id ?: "", file->path);
}

static uint64_t *entry_of(struct code_finder *finder, const char *key)
{
	for (uint64_t hash = XXH3_64bits(key, strlen(key));; hash++) {
		uint64_t *entry = map_insert(&finder->image_of_key, hash);

		if (!*entry || strcmp(finder->keys.items[*entry - 1], key) == 0)
			return entry;
	}
}

struct code_image *code_finder_file(struct code_finder *finder, const struct recorded_file *file)
{
	AUTO_FREE char *key = key_of(file);

	pthread_mutex_lock(&finder->lock);
	uint64_t *entry = entry_of(finder, key);

	if (!*entry) {
		add_image(finder,
			  jit_image_suits(file) ? jit_image_create(&finder->commons, file)
						: file_image_create(&finder->commons, file),
			  TAKE(key));
		*entry = finder->images.count;
	}
	struct code_image *image = finder->images.items[*entry - 1];

	pthread_mutex_unlock(&finder->lock);
	return image;
}

struct code_image *code_finder_kernel(struct code_finder *finder)
{
	return finder->kernel;
}

struct code_image *code_finder_nowhere(struct code_finder *finder)
{
	return finder->nowhere;
}

void code_finder_list_absences(struct code_finder *finder,
			       void (*take)(void *, const struct code_absence *), void *context)
{
	pthread_mutex_lock(&finder->lock);
	VECTOR_FOR_EACH(image, &finder->images)
		code_image_tell(*image, &(struct image_listener){ take, context });
	pthread_mutex_unlock(&finder->lock);
}

struct teller {
	void (*tell)(void *, const char *);
	void *context;
};

static void tell_sentence(void *context, const struct code_absence *absence)
{
	const struct teller *teller = context;

	teller->tell(teller->context, absence->sentence);
}

void code_finder_tell_absences(struct code_finder *finder, void (*tell)(void *, const char *),
			       void *context)
{
	code_finder_list_absences(finder, tell_sentence, &(struct teller){ tell, context });
}
