// The code as a graph of blocks, built as the trace first reaches them and shared by all workers.
//
// A block runs until a branch that needs a packet or makes an event, so it goes on through jumps
// inside its function. Its addresses are its image's, so it serves every process that maps that.
// Blocks never change but for their links, which are set once.
#pragma once

#include "code/image.h"

// A function, or a kind of code that has none.
struct pt_routine {
	const struct code_function *function; // NULL for the PLT and nameless thunks
	struct code_image *image;
	bool is_hidden;      // stubs and thunks are no calls, and stand for what they lead to
	bool is_orphan;      // a .cold part of a function that nothing tells
	bool is_unknown;     // all its module's code that has no function
	bool sets_jump;      // as setjmp does
	bool jumps_away;     // as longjmp and the unwinder do
	bool switches_stack; // as swapcontext does
	bool switches_task;  // the kernel's __switch_to
	uint32_t number;     // in the trace, plus 1, once known; for the thread that writes alone
};

enum pt_block_kind {
	PT_BLOCK_CONDITIONAL,
	PT_BLOCK_CALL,
	PT_BLOCK_RETURN,
	PT_BLOCK_INDIRECT_JUMP,
	PT_BLOCK_INDIRECT_CALL,
	PT_BLOCK_JUMP,        // also where a block ends with no branch
	PT_BLOCK_CROSSING,    // no instruction: it stands on an edge into another function
	PT_BLOCK_BARE_CALL,   // of a retpoline: hardware expects a return, but none will come
	PT_BLOCK_RETURN_JUMP, // of a retpoline: it returns to an address that it has just stored
	// From here on, the quick walk stops.
	PT_BLOCK_FAR_CALL,
	PT_BLOCK_SIGNAL_RETURN, // the system call that ends a signal
	PT_BLOCK_FAR_RETURN,
	PT_BLOCK_TASK_SWITCH, // a crossing into the kernel's __switch_to
	PT_BLOCK_MISSING,
	PT_BLOCK_INVALID,
};

enum pt_edge {
	PT_EDGE_NEXT, // not taken, or where a call returns
	PT_EDGE_TAKEN,
};

struct pt_block {
	struct pt_block *links[2]; // by edge; see `pt_block_follow`
	uint8_t kind;
	uint8_t count; // of instructions
	bool is_entry;
	struct pt_routine *routine;
	uint64_t address;
	uint64_t ends[2];  // where each edge leads
	int32_t offsets[]; // of each instruction, from `address`
};

struct pt_graph *pt_graph_create(void);
void pt_graph_destroy(struct pt_graph *graph);

// `is_called` says that a call leads there, which makes a function of code that nothing names.
struct pt_block *pt_graph_block(struct pt_graph *graph, struct code_image *image, uint64_t address,
				bool is_called);

struct pt_block *pt_graph_link(struct pt_graph *graph, struct pt_block *block, enum pt_edge edge);

static inline struct pt_block *pt_block_follow(struct pt_graph *graph, struct pt_block *block,
					       enum pt_edge edge)
{
	struct pt_block *next = __atomic_load_n(&block->links[edge], __ATOMIC_ACQUIRE);

	return __builtin_expect(next != NULL, 1) ? next : pt_graph_link(graph, block, edge);
}

// Whether the block can be part of a call of `routine`, which may be NULL.
static inline bool pt_may_run(const struct pt_routine *routine, const struct pt_block *block)
{
	const struct pt_routine *own = block->routine;

	return routine == own ||
	       (routine && routine->image == own->image &&
		(own->is_orphan || (own->is_unknown && !routine->function->symbol)));
}

static inline uint64_t pt_block_instruction(const struct pt_block *block, unsigned index)
{
	return block->address + (uint64_t)(int64_t)block->offsets[index];
}
