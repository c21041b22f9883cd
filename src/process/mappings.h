// A process's address space, from /proc/PID/maps.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

struct mapping {
	uint64_t start, end, offset, inode;
	bool writable, executable, shared;
	const char *path; // "[stack]", or "" for anonymous memory
};

struct mappings {
	VECTOR(struct mapping) list; // in address order
	struct buffer text;
};

struct error *mappings_init(struct mappings *mappings, pid_t tid);
void mappings_deinit(struct mappings *mappings);

// Takes over `text`, which is what the file holds and a NUL.
void mappings_parse(struct mappings *mappings, struct buffer text);

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);

// The first with that path, such as "[stack]", or NULL.
const struct mapping *mappings_named(const struct mappings *mappings, const char *path);

static inline const struct mapping *mappings_vdso(const struct mappings *mappings)
{
	return mappings_named(mappings, "[vdso]");
}

// Finds `size` free bytes from which a 32-bit jump reaches all of `low` to `high`, out of the way
// of the heap and the stack, and marks them used. Returns 0 if there are none.
uint64_t mappings_reserve_near(struct mappings *mappings, uint64_t low, uint64_t high,
			       uint64_t size);

// Whether 32-bit jumps reach between any two bytes of the two ranges.
bool within_jump_reach(uint64_t low, uint64_t high, uint64_t other_low, uint64_t other_high);

// Whether it is the first page of a file that has code mapped.
bool mappings_starts_code_file(const struct mappings *mappings, const struct mapping *first);
