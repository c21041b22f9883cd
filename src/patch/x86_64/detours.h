// Chooses which of a body's instructions run from a stub, and the doors that lead there.
//
// An instruction is diverted when every way to it ends at its copy. A door stands only on bytes
// that nothing runs any more, and never covers an address that something refers to. So where an
// exit is too short for one, it stays as it is, and the doors go on the paths that lead to it.
#pragma once

#include "patch/x86_64/body.h"

struct mark_change {
	uint8_t *marks, before;
};

struct detours {
	struct body *body;
	bool takes_entry, takes_exits;
	VECTOR(struct door) doors;
	VECTOR(uint64_t) absorbed; // hooks' sites whose place a door takes, by address
	VECTOR(struct mark_change) changes;
	int island_effort;
	size_t tries_left;
	uint64_t wanted_island; // where a short jump last ended that found no island, or 0
};

void detours_deinit(struct detours *detours);

// Plans the entry, the exits or both. On failure nothing has changed.
bool detours_plan(struct detours *detours, struct body *body, bool entry, bool exits);

// Displaces some of the body only to leave spare bytes in reach of a short jump that ends at
// `from`.
bool detours_lend_island(struct detours *detours, struct body *body, uint64_t from);

static inline bool detours_copy(const struct detours *detours, uint32_t index)
{
	const struct body *body = detours->body;

	return *body_marks(body, body->code.instructions.items[index].address) & MARK_COPIED;
}
