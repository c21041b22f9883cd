// A listener's copy of the catalog. The names of threads, functions and counters are ready to
// print.
#pragma once

#include "base/vector.h"
#include "trace/catalog.h"
#include "trace/memory.h"
#include "trace/sample.h"

struct live_thread {
	int32_t pid, tid;
	bool is_interrupt;
	char *label; // "cat/24044"
	size_t label_size, name_size;
};

struct live_function {
	char *name;
	struct signature signature; // with no fields unless its values are recorded
};

// All zeroes knows no names.
struct live_names {
	VECTOR(struct live_thread) threads;
	VECTOR(struct live_function) functions;
	VECTOR(char *) counters;
	VECTOR(uint32_t) site_functions;
	VECTOR(struct trace_object) objects;
	VECTOR(struct trace_field) fields;
};

void live_names_add_thread(struct live_names *names, const struct trace_thread *thread);
void live_names_rename_thread(struct live_names *names, uint32_t number, const char *name);
void live_names_add_function(struct live_names *names, const struct trace_function *function);
void live_names_add_counter(struct live_names *names, const struct trace_counter *counter);
void live_names_add_object(struct live_names *names, const struct trace_object *object);
void live_names_add_field(struct live_names *names, const struct trace_field *field);
void live_names_deinit(struct live_names *names);

// NO_THREAD is "-".
void live_names_put_thread(const struct live_names *names, uint32_t number, struct buffer *out);

// The name of its function.
const char *live_names_site(const struct live_names *names, const struct memory_access *access);

// These two may return NULL.
const struct trace_object *live_names_object(const struct live_names *names,
					     const struct memory_access *access);
const struct trace_field *live_names_field(const struct live_names *names,
					   const struct memory_access *access);
