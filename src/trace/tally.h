// A named count by which an importer or a decoder accounts for its input.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

struct trace_tally {
	const char *name; // "pt.packets.psb"
	uint64_t amount;
};

// Words of a-z, 0-9 and _, with single dots between them. Such a name needs no escaping anywhere.
bool tally_name_is_sound(const char *name);

// A writer's sums so far. All zeroes is the empty list.
struct tally_sums {
	VECTOR(struct trace_tally) list;
	bool have_changed;
};

void tally_sums_add(struct tally_sums *sums, const char *name, uint64_t amount);
void tally_sums_deinit(struct tally_sums *sums);
