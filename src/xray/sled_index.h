// The compiler's map of this program's sleds, with its functions numbered as LLVM numbers them.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	SLED_SIZE = 11,
	SEGMENT_LIMIT = 16,
	// From this version on, each address is relative to the field that holds it.
	SLED_RELATIVE_VERSION = 2
};

struct sled {
	uintptr_t address, function;
	uint8_t kind; // an XRayEntryType
	uint8_t always_instrument, version, padding[13];
};

struct code_range {
	uintptr_t start, end;
	int protection;
};

// One range for each executable segment. An empty one has no start below its end.
struct code_ranges {
	struct code_range items[SEGMENT_LIMIT];
	size_t count;
};

struct sled_index {
	struct code_ranges segments, all_sleds;
	size_t function_count;
	// Function N has the sleds from firsts[N - 1] up to firsts[N].
	const struct sled *firsts[];
};

// Builds the index on first use, with no lock or heap. Returns NULL if there are no sleds, or they
// are of an unknown version.
const struct sled_index *weft_xray_index(void);

// Finds the part of each segment that holds the function's sleds.
void weft_xray_function_ranges(const struct sled_index *index, int32_t id,
			       struct code_ranges *ranges);

static inline uintptr_t sled_field(const struct sled *sled, const uintptr_t *field)
{
	return *field + (sled->version == SLED_RELATIVE_VERSION ? (uintptr_t)field : 0);
}

static inline uintptr_t sled_address(const struct sled *sled)
{
	return sled_field(sled, &sled->address);
}

static inline uintptr_t sled_function(const struct sled *sled)
{
	return sled_field(sled, &sled->function);
}

// Returns -1 for a sled outside them all, which is how a linker leaves those of discarded code.
static inline int code_ranges_find(const struct code_ranges *ranges, uintptr_t sled)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (sled >= ranges->items[i].start && sled < ranges->items[i].end &&
		    ranges->items[i].end - sled >= SLED_SIZE)
			return i;
	return -1;
}
