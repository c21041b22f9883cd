// Loses a segment's flow, finds it again, and tells whose it is.
#pragma once

#include "pt/walker.h"

// Asks who runs now, and says so in an event.
void pt_begin_turn(struct pt_walker *walker, enum pt_moment moment);

// It comes after the segment's last event.
void pt_end_turn(struct pt_walker *walker);

// Why the walk cannot go on from where it is, or NULL.
const char *pt_obstacle(const struct pt_walker *walker);

// Returns false if the flow is lost there.
bool pt_go_to(struct pt_walker *walker, uint64_t address);

// The same for a trap, after which the flow should go on at `resume_address`.
bool pt_go_to_kernel(struct pt_walker *walker, uint64_t address, uint64_t resume_address);

void pt_lose(struct pt_walker *walker, const char *reason);
void pt_lose_by_mismatch(struct pt_walker *walker);

// Takes a step while tracing is disabled, or the flow is lost.
void pt_seek(struct pt_walker *walker);
