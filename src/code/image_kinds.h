// The part of an image that only this folder sees. Each kind puts it first in a struct of its own.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "code/candidates.h"
#include "code/map.h"
#include "code/spans.h"
#include "symbols/dwarf/source_lines.h"

#define USED_UNCHECKED "%s was used unchecked, since the recording has no build id for it"

// What all of a finder's images share.
struct image_commons {
	struct code_roots roots;
	_Atomic uint32_t function_count;
	// Held to read symbols and DWARF, since libelf and debuginfod's client keep global state.
	// It is taken before an image's own lock.
	pthread_mutex_t reading;
	size_t open_files_left; // how many more images may keep their descriptors
};

struct image_listener {
	void (*take)(void *context, const struct code_absence *absence);
	void *context;
};

// Takes the source line of the function at `index` in the list.
typedef void line_taker(void *context, size_t index, struct source_line line);

// Any of them may be NULL. Only `deinit` is called before `load`.
struct image_kind {
	void (*load)(struct code_image *image); // adds the symbols
	void (*deinit)(struct code_image *image);
	void (*tell)(struct code_image *image, const struct image_listener *listener);
	uint64_t (*bias)(const struct code_image *image, const struct code_mapping *mapping);
	// On any thread, with no lock held. It makes `locate` quicker.
	void (*read_ahead)(struct code_image *image);

	// These are called with the image's lock held.
	size_t (*bytes)(struct code_image *image, uint64_t address, size_t wanted,
			const uint8_t **bytes);
	const char *(*absence)(struct code_image *image, uint64_t address);
	const struct code_module *(*module_at)(struct code_image *image, uint64_t address);
	uint64_t (*landing_pad)(struct code_image *image, uint64_t return_address);
	bool (*unwinding)(struct code_image *image, struct loaded_code *code);
	void (*locate)(struct code_image *image, const uint64_t *addresses, size_t count,
		       line_taker *take, void *context);
	struct code_datum (*datum)(struct code_image *image, uint64_t address);
	struct elf_file *(*dwarf)(struct code_image *image);
};

struct code_image {
	const struct image_kind *kind;
	struct image_commons *commons;
	struct code_module module;
	uint32_t serial;

	_Atomic bool is_loaded;
	struct span_table spans;             // it also keeps the image's strings
	VECTOR(struct elf_segment) segments; // of a file that was found

	pthread_mutex_t lock; // for what follows, and all that a kind changes after `load`
	const char *absence;  // for a kind that has no function for it
	bool lacked_bytes;    // some were asked for in vain
	VECTOR(struct code_function *) functions;
	struct map nameless,
		unknown; // by address, and by module, to an index in `functions` plus 1
};

void code_image_init(struct code_image *image, const struct image_kind *kind,
		     struct image_commons *commons, const struct recorded_file *file);
void code_image_destroy(struct code_image *image);

// The text lasts as long as the image.
const char *code_image_text(struct code_image *image, const char *format, ...) PRINTF_LIKE(2, 3);

void image_listener_tell(const struct image_listener *listener, enum absence_kind kind,
			 const char *subject, const char *format, ...) PRINTF_LIKE(4, 5);

// Says nothing of an image that was never used.
void code_image_tell(struct code_image *image, const struct image_listener *listener);

uint64_t code_image_bias(struct code_image *image, const struct code_mapping *mapping);

const struct elf_segment *code_image_segments(struct code_image *image, size_t *count);

// As `code_map_function`: a PLT stub counts as a function, and the result is never NULL.
const struct code_function *code_image_function(struct code_image *image, uint64_t address);

void code_image_locate(struct code_image *image, const uint64_t *addresses, size_t count,
		       line_taker *take, void *context);

struct code_image *file_image_create(struct image_commons *commons,
				     const struct recorded_file *recorded);

// Whether the mapping is of memory in which a program makes its own code.
bool jit_image_suits(const struct recorded_file *file);
struct code_image *jit_image_create(struct image_commons *commons,
				    const struct recorded_file *file);

// The image of addresses at which nothing was mapped.
struct code_image *code_finder_nowhere(struct code_finder *finder);
