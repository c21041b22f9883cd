// Finds the calls that are open where a flow begins, by the returns that follow.
#pragma once

#include "pt/call_stack.h"

struct pt_callers {
	VECTOR(struct pt_frame) frames; // the innermost first; the last has no return address
	VECTOR(uint64_t) pending;
	const struct pt_event *stop; // where the search ended
};

void pt_callers_deinit(struct pt_callers *callers);

// `here` is the event that leads to the innermost. It looks no further than `end`, or than a task
// other than `tid`.
void pt_callers_find(struct pt_callers *callers, const struct pt_event *here,
		     const struct pt_event *end, int32_t tid);

// Where a known stack agrees with them, from some caller outwards.
struct pt_agreement {
	size_t caller, frame; // the innermost of each that are the same call
	bool has_address;     // a return address agrees, and not only a function
};

// `frames` has the outermost first.
bool pt_callers_align(const struct pt_callers *callers, const struct pt_frame *frames, size_t count,
		      struct pt_agreement *agreement);
