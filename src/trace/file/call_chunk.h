// A calls chunk, unpacked and checked whole. It is then decoded with no further checks, and a bad
// one delivers none of its events, so the size of its gap is exact.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"
#include "trace/file/storage.h"
#include "trace/packed_values.h"

// Durations are differences on a thread's run clock: its time, less all its stalls until then.
struct frame {
	uint64_t start_run_ns, earlier_ns;
	uint32_t function;
	bool in_progress; // as in an event
};

struct call_stack {
	VECTOR(struct frame) frames;
	size_t hidden;       // outer calls that only a lost chunk listed
	uint64_t stalled_ns; // what the run clock lags by
};

// The columns advance as they are decoded. All zeroes but for `trace` is the empty chunk.
struct call_chunk {
	struct trace *trace;
	const struct chunk_header *header;
	const uint16_t *ops, *ops_end;
	const uint8_t *deltas;
	const uint32_t *long_deltas;
	struct cursor extras, stack;
	struct section summary; // unchecked, and only until the trace reads another chunk
	bool is_kernel;
	struct value_totals values;
	uint8_t *memory;
	size_t capacity;
	uint32_t deepest;
	uint64_t charged; // to the storage's `stream_memory`
};

static inline bool is_rare_op(uint16_t op)
{
	return (uint16_t)(op - OP_FAR_ENTER) < CALL_OP_FIRST_FUNCTION - OP_FAR_ENTER;
}

// What a rare op says.
struct operands {
	uint64_t function;
	uint64_t ns;   // resume: how long it ran earlier; stall and pause: how long they last
	uint64_t size; // of an attachment
};

// Returns false, with the chunk condemned, if it is bad. The columns are then invalid.
bool call_chunk_load(struct call_chunk *calls, struct chunk *chunk);
void call_chunk_deinit(struct call_chunk *calls);

// Turns the previous chunk's opening stack, or the empty one, into this chunk's.
void call_chunk_open_stack(const struct call_chunk *calls, struct call_stack *stack);

// The calls that a stack section lists, with their starts on the trace's clock.
struct listed_calls {
	VECTOR(struct open_call) calls;
};

static inline void listed_calls_deinit(struct listed_calls *list)
{
	VECTOR_DEINIT(&list->calls);
}

// It needs no more of the chunk, and checks the section.
struct error *call_chunk_list_stack(const struct chunk_header *header, struct cursor section,
				    struct listed_calls *list);

struct operands call_chunk_operands(struct cursor *extras, uint16_t op);
