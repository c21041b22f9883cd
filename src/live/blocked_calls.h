// Keeps the system call in which each thread sleeps, until it ends or has lasted long enough.
#pragma once

#include "base/vector.h"
#include "trace/event.h"

// All zeroes holds none.
struct blocked_calls {
	VECTOR(struct blocked_call) by_thread;
	VECTOR(uint32_t) watched; // the threads that may hold one
};

void blocked_calls_add(struct blocked_calls *calls, const struct event *event);

// The thread's call has ended, or its end may have been lost. NO_THREAD stands for all.
void blocked_calls_forget(struct blocked_calls *calls, uint32_t thread);

typedef void blocked_call_visitor(void *context, const struct event *event);

// Passes on each call that began by `time_ns`, once only, however often it goes to sleep.
void blocked_calls_take(struct blocked_calls *calls, uint64_t time_ns, blocked_call_visitor *visit,
			void *context);

void blocked_calls_deinit(struct blocked_calls *calls);
