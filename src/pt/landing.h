// Finds the frame in which longjmp, an exception or an odd return goes on.
#pragma once

#include "pt/thread.h"

enum pt_landing_kind {
	PT_LANDING_NONE,
	PT_LANDING_GUESS,  // a call of the function that it lands in
	PT_LANDING_SURE,   // that call has used setjmp there, or has a landing pad there
	PT_LANDING_RETURN, // the frame above would return there
};

struct pt_landing {
	enum pt_landing_kind kind;
	size_t depth; // how many frames stay
};

// The stack must not be empty.
struct pt_landing pt_find_landing(struct pt_thread *thread, const struct pt_event *event);
