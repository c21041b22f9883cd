// The functions that give out and take back heap blocks, known by their symbols.
#pragma once

#include "symbols/elf/symbol_table.h"

// The order of the arguments follows from the kind.
enum allocator_kind {
	ALLOCATOR_MALLOC,         // size
	ALLOCATOR_CALLOC,         // count, size
	ALLOCATOR_MEMALIGN,       // alignment, size
	ALLOCATOR_POSIX_MEMALIGN, // where to put the block, alignment, size
	ALLOCATOR_REALLOC,        // block, size
	ALLOCATOR_REALLOCARRAY,   // block, count, size
	ALLOCATOR_FREE,           // block
	ALLOCATOR_HELPER,         // an allocator jumps to it, so it returns in that one's place
	ALLOCATOR_KINDS,
};

struct allocator_role {
	bool is_allocator;
	bool jumps_untraced; // it may end by a jump to memset, or to some function in another file
	uint8_t kind;        // an enum allocator_kind
};

// By any of a function's names. They may end in "@VERSION".
struct allocator_role allocator_role_of(const struct symbol *names, size_t count);
