// A chunk of one of the `kernel_kinds`, unpacked and checked whole. A bad one delivers none of its
// events, so the size of its gap is exact.
#pragma once

#include "trace/file/storage.h"

// The columns advance as they are decoded.
struct kernel_columns {
	struct cursor times, fields, captures;
	struct argument_history history;
	uint64_t time_ns; // of the last event, or the end of the last system call
	uint32_t left;    // events
};

struct kernel_chunk {
	struct trace *trace;
	const struct chunk_header *header;
	const struct kernel_kind *kind;
	struct kernel_columns columns;
	struct capture_totals captures;
	uint32_t truncated_marks;
	size_t size; // of the allocation
	size_t state_size;
	// What the last event points to.
	union {
		struct syscall syscall;
		struct sched_change sched;
		struct custom_event custom;
		struct mark mark;
		struct sample sample;
		struct memory_access memory;
	};
	_Alignas(uint64_t) uint8_t bytes[]; // the kind's state, and then the columns
};

// `loaded` has room for the state. Its columns are left empty.
void kernel_chunk_init(struct kernel_chunk *loaded, struct trace *trace,
		       const struct chunk_header *header);
size_t kernel_chunk_state_size(const struct chunk_header *header);

// Returns NULL, with the chunk condemned, if it is bad.
struct kernel_chunk *kernel_chunk_load(struct trace *trace, struct chunk *chunk);
void kernel_chunk_destroy(struct kernel_chunk *loaded);

struct event_visitor {
	void (*take)(void *context, const struct event *event);
	void *context;
};

// Passes each event on as it is checked, which takes half the time of loading and then reading. So
// the visitor may have seen some events of a chunk that ends up condemned.
void kernel_chunk_visit(struct trace *trace, struct chunk *chunk, struct event_visitor visitor);

// These need an event to be left.
void kernel_chunk_read(struct kernel_chunk *loaded, struct event *event);
struct event kernel_chunk_next(struct kernel_chunk *loaded);
uint64_t kernel_chunk_next_time(const struct kernel_chunk *loaded);
