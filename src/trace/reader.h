// Opens a trace. Damage is no error: what is sound is read, and the rest is named.
// A trace and its streams share buffers, so one thread at a time may use them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/vector.h"
#include "trace/catalog.h"
#include "trace/event.h"
#include "trace/packed_values.h"
#include "trace/tally.h"

struct trace_totals {
	// Of every type, as the streams of the whole trace deliver them, unless they have to switch
	// a kernel call out and resume it.
	uint64_t events;
	uint64_t calls;
	uint64_t kernel_calls; // among those
	uint64_t lost;         // in the gaps whose size is known
	uint64_t gaps;
	uint64_t unmeasured_gaps;
	uint64_t stalls, stalled_ns;
	uint64_t syscalls, sched_changes, custom_events, marks, samples;
	uint64_t accesses, branches;
};

// Of what the pointers of system calls led to, and of users' fields.
struct capture_totals {
	uint64_t truncated, unreadable;
};

struct counter_totals {
	uint64_t samples, period;
	uint64_t truncated_stacks;
};

struct sampler_totals {
	uint64_t accesses, branches;
};

struct trace {
	char *path;
	uint64_t file_size;
	uint16_t major_version, minor_version;
	struct trace_header header;
	// A snapshot keeps only the end of its recording, and its times count from the whole's
	// start.
	uint64_t beginning_ns;
	uint64_t duration_ns; // of the recording, up to the trace's end
	struct trace_cut cut;
	struct trace_totals totals;
	// Even if all began earlier, and so are in no total. The second is of probed calls only.
	bool has_calls, has_kernel_calls;
	bool has_kernel_modules;
	// These are counted by `trace_verify`.
	struct value_totals values;
	struct capture_totals captures;
	uint64_t truncated_marks;
	uint64_t called_functions;     // the others were only sampled
	uint64_t decoded_kernel_calls; // which lie among the user calls, and so are not probed
	struct counter_totals *by_counter;
	struct sampler_totals *by_sampler;

	VECTOR(struct trace_module) modules;
	VECTOR(struct trace_function) functions;
	VECTOR(struct trace_omission) omissions;
	VECTOR(struct trace_thread) threads;
	VECTOR(struct trace_kernel_symbol) kernel_symbols; // by address
	VECTOR(struct trace_counter) counters;
	VECTOR(struct trace_sampler) samplers;
	VECTOR(struct trace_site) sites;
	VECTOR(struct trace_object) objects;
	VECTOR(struct trace_field) fields;
	VECTOR(struct trace_tally) tallies; // by name, each once
	VECTOR(const char *) remarks;
	VECTOR(struct event) notes; // the recorded gap and process events, in time order

	// The first flaw met, or NULL while the trace is complete. Reading events may set it.
	char *damage;

	struct trace_storage *storage;
};

struct error *trace_open(const char *path, struct trace **trace);
// As if the file ended after `size` bytes, so that one that is growing reads the same again.
struct error *trace_open_part(const char *path, uint64_t size, struct trace **trace);
void trace_destroy(struct trace *trace);
DEFINE_AUTO_DESTROY(trace)

// The one that covers `address`, or NULL.
const struct trace_kernel_symbol *trace_find_kernel_symbol(const struct trace *trace,
							   uint64_t address);

static inline bool trace_function_is_kernel(const struct trace *trace, uint32_t function)
{
	return trace->has_kernel_modules &&
	       trace->modules.items[trace->functions.items[function].module].is_kernel;
}

// These two return NULL for NO_OBJECT and NO_FIELD.
static inline const struct trace_object *trace_object_of(const struct trace *trace, uint32_t object)
{
	return object == NO_OBJECT ? NULL : &trace->objects.items[object];
}

static inline const struct trace_field *trace_field_of(const struct trace *trace, uint32_t field)
{
	return field == NO_FIELD ? NULL : &trace->fields.items[field];
}

// Checks every chunk, so that `damage` and `totals` are final.
void trace_verify(struct trace *trace);

// Fills in `by_counter` alone.
void trace_count_samples(struct trace *trace);
