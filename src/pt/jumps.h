// A thread's own branches: calls, returns, tail calls, longjmp, exceptions and coroutines.
#pragma once

#include "pt/thread.h"

// A new call of the block's routine. `return_address` may be 0.
void pt_enter(struct pt_thread *thread, const struct pt_block *block, uint64_t return_address,
	      bool is_kernel);

// The innermost that the trace shows, or NULL.
const struct pt_routine *pt_running_routine(const struct pt_stack *stack);

void pt_take_call(struct pt_thread *thread, const struct pt_event *event);
void pt_take_return(struct pt_thread *thread, const struct pt_event *event);
void pt_take_crossing(struct pt_thread *thread, const struct pt_event *event);
void pt_take_jump(struct pt_thread *thread, const struct pt_event *event);
