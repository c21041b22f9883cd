// The allocators' signatures, which need no DWARF.
#pragma once

#include "patch/allocators.h"
#include "symbols/dwarf/signature.h"

enum {
	ALLOCATOR_FIELDS_MAX = 5
};

// The last field is the return address, but for a helper, which has only its result.
struct located_signature *allocator_signature_create(enum allocator_kind kind);
