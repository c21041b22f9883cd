// The streams that a thread has beside its calls. They share chunking, times, windows and the
// handling of damage, and differ only in what this table says.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "trace/event.h"
#include "trace/file/argument_history.h"
#include "trace/file/chunk.h"

// Each type of event from EVENT_SYSCALL on has one.
enum {
	KERNEL_KINDS = EVENT_TYPES - EVENT_SYSCALL,
};

struct kernel_chunk;

// A chunk that is being written.
struct kernel_draft {
	struct chunk_header header;
	struct buffer times, fields, captures;
	struct argument_history history;
	// A kind may keep more here, and says how large that is.
	void *state;
	size_t state_size;
};

struct kernel_kind {
	enum chunk_kind chunk;
	size_t total; // the offset of its count in `struct trace_totals`
	// These two handle all of an event but its times.
	void (*put)(struct kernel_draft *draft, const struct event *event);
	struct error *(*read)(struct kernel_chunk *loaded, struct event *event);
	// Checks what `read` does not, and counts what is truncated. It may be NULL.
	struct error *(*check)(struct kernel_chunk *loaded, const struct event *event);
	// For a kind with state: frees a draft's, and gives the size of a reader's, which is
	// zeroed.
	void (*free_state)(void *state);
	size_t (*reader_state_size)(const struct chunk_header *header);
	// Checks all of a chunk's fields at once, in place of `read`, which then trusts them. It
	// may be NULL.
	struct error *(*skim)(struct kernel_chunk *loaded);
};

// By type of event, less EVENT_SYSCALL.
extern const struct kernel_kind kernel_kinds[KERNEL_KINDS];

// The index in that table, or KERNEL_KINDS for any other kind of chunk.
size_t kernel_kind_index(uint16_t chunk_kind);
