// What a site captures besides its event. The stub calls HOOK_VALUES, and then jumps over the
// recipe, which so lies in memory that only the recorder writes:
//
//	call HOOK_ENTRY
//	jmp  1f			two bytes
//	struct site_recipe	with `count` captures
//   1:
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	CAPTURES_MAX = 16,
	CAPTURED_STRING_MAX = 128,  // bytes of one string
	CAPTURED_STRINGS_MAX = 512, // and of all in one call, since they pass through its stack
	RECIPE_DISTANCE = 2,        // from the hook's return address
};

enum capture_source {
	CAPTURE_REGISTER, // `where` is DWARF's number for it
	CAPTURE_STACK,    // `where` counts bytes from the return address
};

struct capture_place {
	uint8_t source; // enum capture_source
	bool is_string; // what it points to is captured too
	uint16_t where;
} __attribute__((packed));

struct recipe {
	uint8_t count;
	struct capture_place captures[CAPTURES_MAX];
} __attribute__((packed));

struct site_recipe {
	uint32_t word;
	struct recipe recipe;
} __attribute__((packed));

// A recipe with no captures leaves its sites as they are.
struct function_recipes {
	struct recipe entry, exit, tail;
};

static inline size_t site_recipe_size(const struct recipe *recipe)
{
	return offsetof(struct site_recipe, recipe.captures) +
	       recipe->count * sizeof(struct capture_place);
}

enum capture_outcome {
	CAPTURED_NOTHING,
	CAPTURED_BITS,
	CAPTURED_STRING,
	CAPTURED_TRUNCATED,
	CAPTURED_UNREADABLE, // the bits, which point to nothing
	CAPTURED_UNREAD,     // the bits, as the probe may not ask the kernel for more
	CAPTURE_OUTCOMES,
};

// RECORD_VALUES holds the site's word, then one of these and its text for each capture.
struct captured {
	uint64_t bits;
	uint8_t outcome; // enum capture_outcome
	uint8_t length;
	char text[];
} __attribute__((packed));

enum {
	// One byte more is read, to tell a string that just fits.
	VALUES_RECORD_SIZE_MAX = sizeof(uint32_t) + CAPTURES_MAX * sizeof(struct captured) +
				 CAPTURED_STRINGS_MAX + 1,
	VALUES_RECORD_SLOTS_MAX = (VALUES_RECORD_SIZE_MAX + 15) / 16,
};
