// Ends a thread's calls at a gap, and finds out which are open after it.
#pragma once

#include "pt/thread.h"

// At the stack's time. Each cause is told once for as long as the flow stays unknown.
void pt_tell_gap(struct pt_thread *thread, const char *reason);

// Tells a gap, unless `reason` is NULL, and its calls exit as unfinished.
void pt_lose_thread(struct pt_thread *thread, const char *reason);

// The thread turns up where it could not have come from where it was.
void pt_miss_thread(struct pt_thread *thread);

// It comes after any event that tells where the thread is.
void pt_end_gap(struct pt_thread *thread);

// In the following, `here` is the event that tells where the flow is.

// Fills `thread->callers`.
void pt_look_ahead(struct pt_thread *thread, const struct pt_event *here);

// Keeps the calls that the coming returns confirm, and adds those that they reveal. The rest end
// as `how`.
void pt_settle(struct pt_thread *thread, const struct pt_event *here, enum exit_how how);

// Keeps all calls, and adds those that the coming returns reveal above them.
void pt_reveal(struct pt_thread *thread, const struct pt_event *here);

// For the events of a flow that is found.
void pt_find(struct pt_thread *thread, const struct pt_event *here);
