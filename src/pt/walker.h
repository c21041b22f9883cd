// The state that the quick walk and the careful one share.
#pragma once

#include "pt/flow.h"

enum {
	PT_RETURN_STACK_SIZE = 64, // as hardware has it
	PT_TARGET_CACHE_BITS = 12,
};

struct pt_position {
	struct pt_block *block; // not yet run; NULL while the flow is disabled or lost
	uint64_t bias;
};

struct pt_cached_target {
	uint64_t address, key;
	struct pt_position position;
};

// How the flow was last lost or found.
struct pt_bearings {
	const char *loss; // the last reason in this segment, or NULL
	bool is_lost, has_told_loss;
	bool is_in_unknown_kernel;
	uint64_t user_address; // at which that was entered, if the calls before it are still known
	size_t turn;           // the index of the last event of a task
	bool has_task, has_used_target;

	// The flow was found at a target. That may have been a deferred one, whose bits came before
	// it, so the walk from there is taken back if it soon fails.
	struct {
		const uint8_t *until; // or NULL
		size_t events;
		uint64_t instructions;
	} probation;
};

struct pt_walker {
	struct pt_graph *graph;
	struct pt_position at;
	struct pt_step ahead; // the next step, which has not been taken
	uint64_t time_ns;     // of the last step that has
	uint64_t instructions;
	uint64_t instruction_ns; // 1 if they count as time, and otherwise 0
	struct pt_event *out, *out_end;
	uint64_t jumps_left; // that take no packet, and so may go round for ever

	// The calls, by their blocks, to which a taken bit may stand for a return.
	struct pt_position returns[PT_RETURN_STACK_SIZE];
	unsigned return_top;

	const struct pt_job *job;
	struct pt_flow *flow;
	struct pt_steps steps;
	struct pt_task task;
	uint32_t epoch;
	struct pt_bearings bearings;
	bool defers_targets, is_over;

	struct pt_cached_target targets[1 << PT_TARGET_CACHE_BITS];
};

// Why the quick walk stopped.
enum pt_halt {
	PT_HALT_STEP,  // the step ahead is neither bits nor a target
	PT_HALT_BLOCK, // the block is of a rare kind
	PT_HALT_FULL,  // of events
	PT_HALT_MISMATCH,
	PT_HALT_NO_CALL, // a return refers to a call from before the flow was found
	PT_HALT_NO_MAPPING,
	PT_HALT_ENDLESS,
};

// Takes bits and targets for as long as they come. What it has begun of them stays ahead.
enum pt_halt pt_walk_quickly(struct pt_walker *walker);

// `block` is NULL if nothing is mapped there.
struct pt_position pt_walker_locate(struct pt_walker *walker, uint64_t address, bool is_called);

static inline uint64_t pt_position_address(struct pt_position position)
{
	return position.block->address + position.bias;
}

static inline void pt_walker_push(struct pt_walker *walker, struct pt_position call)
{
	walker->returns[++walker->return_top % PT_RETURN_STACK_SIZE] = call;
}

static inline struct pt_position pt_walker_pop(struct pt_walker *walker)
{
	struct pt_position *top = &walker->returns[walker->return_top-- % PT_RETURN_STACK_SIZE];
	struct pt_position call = *top;

	top->block = NULL;
	return call;
}

static inline void pt_walker_forget_calls(struct pt_walker *walker)
{
	memset(walker->returns, 0, sizeof(walker->returns));
}

static inline size_t pt_walker_event_count(const struct pt_walker *walker)
{
	return (size_t)(walker->out - walker->flow->events);
}

static inline struct pt_event *pt_walker_emit(struct pt_walker *walker, enum pt_event_kind kind,
					      uint64_t address)
{
	uint64_t time_ns = walker->time_ns + walker->instructions * walker->instruction_ns;

	*walker->out = (struct pt_event){ .stamp = pt_event_stamp(kind, time_ns),
					  .block = walker->at.block,
					  .address = address };
	return walker->out++;
}

// Takes the step ahead, and reads another, which may change the modes.
struct pt_step pt_walker_advance(struct pt_walker *walker);

// Takes the flow past what made the quick walk stop.
void pt_walk_carefully(struct pt_walker *walker, enum pt_halt halt);

// Tells the observer of a block's first `count` instructions.
void pt_walker_show(const struct pt_walker *walker, struct pt_position at, unsigned count);

static inline bool pt_walker_is_watched(const struct pt_walker *walker)
{
	return walker->job->observer && walker->job->observer->instruction;
}
