// Tells which routine an address is in, and what part that plays in a call stack.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "pt/graph.h"
#include "pt/instruction.h"

struct pt_routines {
	VECTOR(struct pt_routine *) all;
	struct map by_owner;
};

void pt_routines_deinit(struct pt_routines *routines);

struct pt_whereabouts {
	struct pt_routine *routine;
	struct code_span span;
	bool is_entry;
};

struct pt_whereabouts pt_routines_find(struct pt_routines *routines, const ZydisDecoder *decoder,
				       struct code_image *image, uint64_t address, bool is_called);

// Whether it is a call that exists only to steer speculation, or to learn its own address.
bool pt_is_bare_call(struct code_image *image, const struct pt_instruction *instruction);
