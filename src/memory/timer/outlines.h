// Infers accesses in the code of a recording, and keeps the outlines of the functions that it
// meets.
#pragma once

#include "base/map.h"
#include "code/map.h"
#include "memory/timer/inference.h"

// All zeroes but `set` is the empty cache.
struct outlines {
	struct instruction_set set;
	VECTOR(struct outline) list;
	struct map index_of_function;
	size_t instructions; // in all
};

void outlines_deinit(struct outlines *outlines);

// `place` holds `ip`.
struct inference outlines_infer(struct outlines *outlines, const struct code_place *place,
				uint64_t ip, const struct registers *registers);
