// The traces of a query. Each is opened when it is needed, and only a few stay open.
#pragma once

#include "trace/reader.h"

struct trace_watcher {
	void *context;
	// When a trace is first opened. An error makes it unreadable.
	struct error *(*accept)(void *context, struct trace *trace);
	// Takes over the error. The query goes on without that trace.
	void (*unreadable)(void *context, struct error *error);
	// When a trace is first closed, and again if damage was only found later.
	void (*review)(void *context, struct trace *trace);
};

// The paths and the watcher must outlive the set.
struct trace_set *trace_set_create(const char *const *paths, size_t count,
				   const struct trace_watcher *watcher);

// First opens the traces that were never needed, so that the watcher learns of every one.
void trace_set_check_all(struct trace_set *set);
void trace_set_destroy(struct trace_set *set);

size_t trace_set_count(const struct trace_set *set);

// As the `trace` column shows it.
const char *trace_set_name(const struct trace_set *set, size_t index);

// Returns NULL if it is unreadable. Otherwise it stays open until it is released.
struct trace *trace_set_acquire(struct trace_set *set, size_t index);
void trace_set_release(struct trace_set *set, size_t index);

// Opens traces until one is readable.
bool trace_set_has_readable(struct trace_set *set);
