// Takes a recording's events as they happen, in place of a file. See `trace_writer_create_live`.
#pragma once

#include "trace/catalog.h"
#include "trace/event.h"

// Nothing that is passed outlasts the call.
struct trace_listener {
	// Threads and functions are numbered from 0, and come before their first event.
	void (*thread)(struct trace_listener *listener, uint32_t number,
		       const struct trace_thread *thread);
	void (*rename)(struct trace_listener *listener, uint32_t thread, const char *name);
	void (*function)(struct trace_listener *listener, uint32_t number,
			 const struct trace_function *function);
	// Each thread's events of one source are in order. A system call comes when it has ended.
	void (*event)(struct trace_listener *listener, const struct event *event);
	// The thread has gone to sleep in this system call, which will come again as an event.
	void (*blocked)(struct trace_listener *listener, const struct event *event);
	// All that ended before this time has been passed.
	void (*advance)(struct trace_listener *listener, uint64_t time_ns);
	bool has_failed; // so that further events are of no use
	// All these are numbered likewise. Each may be NULL.
	void (*counter)(struct trace_listener *listener, const struct trace_counter *counter);
	void (*sampler)(struct trace_listener *listener, const struct trace_sampler *sampler);
	void (*site)(struct trace_listener *listener, const struct trace_site *site);
	void (*object)(struct trace_listener *listener, const struct trace_object *object);
	void (*field)(struct trace_listener *listener, const struct trace_field *field);
};
