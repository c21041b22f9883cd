// A finder in a scratch folder, with "root" for a sysroot and "cache" for perf's cache.
#pragma once

#include <sys/stat.h>

#include "../fuzz/kernel_check.h"
#include "code/map.h"
#include "patch_sample.h"
#include "symbols/elf_outline.h"
#include "trace_builder.h"

// Of every build of code_sample.S but the two with ids of other lengths.
#define SAMPLE_ID "aabbccddeeff00112233445566778899aabbccdd"
#define CACHED "cache/.build-id/aa/bbccddeeff00112233445566778899aabbccdd"
#define WRONG_ID "aabbccddeeff00112233445566778899aabbccde"

struct fixture {
	char *folder;
	struct code_search search;
	struct code_finder *finder;
	struct code_map *map;
	VECTOR(char *) texts;
};

// The result lasts as long as the test.
static inline char *keep(struct fixture *fixture, char *text)
{
	return *VECTOR_PUSH(&fixture->texts, text);
}

static inline char *inside(struct fixture *fixture, const char *name)
{
	return keep(fixture, xasprintf("%s/%s", fixture->folder, name));
}

// Begins again with the current `search`.
static inline void restart(struct fixture *fixture)
{
	code_map_cleanup(&fixture->map);
	code_finder_cleanup(&fixture->finder);
	fixture->finder = code_finder_create(&fixture->search);
	fixture->map = code_map_create(fixture->finder);
}

static inline int fixture_set_up(void **state)
{
	struct fixture *fixture = *state = NEW(struct fixture);

	fixture->folder = scratch_create();
	fixture->search.sysroot = inside(fixture, "root");
	fixture->search.build_id_cache = inside(fixture, "cache");
	mkdir(fixture->search.sysroot, 0700);
	restart(fixture);
	return 0;
}

static inline int fixture_tear_down(void **state)
{
	struct fixture *fixture = *state;

	code_map_destroy(fixture->map);
	code_finder_destroy(fixture->finder);
	scratch_remove(fixture->folder);
	VECTOR_FOR_EACH(text, &fixture->texts)
		free(*text);
	VECTOR_DEINIT(&fixture->texts);
	free(fixture);
	return 0;
}

#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_set_up, fixture_tear_down)

static inline struct buffer sample_bytes(const char *sample)
{
	AUTO_FREE char *path = sample_path(sample);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	assert_true(fd >= 0);
	return file_bytes(fd);
}

static inline void put_sample(struct fixture *fixture, const char *name, const char *sample)
{
	CLEANUP(buffer_deinit) struct buffer bytes = sample_bytes(sample);

	scratch_put(fixture->folder, name, bytes.bytes, bytes.size);
}

static inline void put_text(struct fixture *fixture, const char *name, const char *text)
{
	scratch_put(fixture->folder, name, text, strlen(text));
}

static inline void put_link(struct fixture *fixture, const char *name, const char *target)
{
	put_text(fixture, name, "");
	assert_int_equal(unlink(inside(fixture, name)), 0);
	assert_int_equal(symlink(target, inside(fixture, name)), 0);
}

// Where a sample's file has the function whose first 16 bytes are `filling`.
static inline uint64_t offset_of_filling(const char *sample, uint8_t filling)
{
	CLEANUP(buffer_deinit) struct buffer bytes = sample_bytes(sample);
	uint8_t wanted[16];
	const uint8_t *found = memmem(bytes.bytes, bytes.size,
				      memset(wanted, filling, sizeof(wanted)), sizeof(wanted));

	assert_non_null(found);
	return (uint64_t)(found - bytes.bytes);
}

static inline const char *name_at(struct code_image *image, uint64_t address)
{
	const struct code_function *function = code_image_span(image, address).function;

	return function ? function->symbol ?: "(nameless)" : "(none)";
}

// -1 if there is none.
static inline int byte_at(struct code_image *image, uint64_t address)
{
	const uint8_t *bytes;

	return code_image_bytes(image, address, 1, &bytes) ? *bytes : -1;
}

static inline void put_line(void *buffer, const char *sentence)
{
	buffer_put_text(buffer, sentence);
	buffer_put_u8(buffer, '\n');
}

static inline const char *absences(struct fixture *fixture)
{
	struct buffer text = { 0 };

	code_finder_tell_absences(fixture->finder, put_line, &text);
	buffer_put_u8(&text, 0);
	return keep(fixture, (char *)text.bytes);
}

#define assert_holds(text, part)                                                                   \
	({                                                                                         \
		const char *whole = (text);                                                        \
		if (!strstr(whole, part))                                                          \
			fail_msg("wanted \"%s\" in: %s", part, whole);                             \
	})
