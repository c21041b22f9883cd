// The loop in which nearly all the time goes.
//
// The next step is always read before the walk goes on, so while that is bits or a target, no
// interrupt can lie in the blocks up to the branch that takes it. They are run unchecked.
#include "pt/walker.h"

#define INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum {
	GO_ON = -1 // in place of a halt
};

// A copy that lives in registers.
struct walk {
	struct pt_position at;
	uint64_t bits;       // or the target, with none left
	unsigned left, read; // how many bits are left, and how many were when they were read
	uint64_t instructions;
	struct pt_event *out;
};

struct pt_position pt_walker_locate(struct pt_walker *walker, uint64_t address, bool is_called)
{
	uint64_t time_ns = walker->instruction_ns ? PT_TIME_NS_MAX : walker->steps.time_ns;
	struct code_place place;

	if (!code_map_find(walker->job->map, walker->task.pid, time_ns, address, &place))
		return (struct pt_position){ 0 };
	return (struct pt_position){
		pt_graph_block(walker->graph, place.image, address - place.bias, is_called),
		place.bias,
	};
}

void pt_walker_show(const struct pt_walker *walker, struct pt_position at, unsigned count)
{
	const struct pt_observer *observer = walker->job->observer;

	for (unsigned i = 0; i < count; i++)
		observer->instruction(observer->context,
				      pt_block_instruction(at.block, i) + at.bias);
}

INLINE struct pt_position locate(struct pt_walker *walker, uint64_t address, bool is_called)
{
	uint64_t key = (uint64_t)(pt_is_kernel(address) ? 0 : walker->epoch) << 2 | 2 | is_called;
	struct pt_cached_target *cached = &walker->targets[address * UINT64_C(0x9e3779b97f4a7c15) >>
							   (64 - PT_TARGET_CACHE_BITS)];

	if (UNLIKELY(cached->address != address || cached->key != key)) {
		struct pt_position found = pt_walker_locate(walker, address, is_called);

		if (!found.block)
			return found;
		*cached = (struct pt_cached_target){ address, key, found };
	}
	return cached->position;
}

// A step's time is that of its branch. What ran before it gets the earlier time, so that the wait
// goes to the function that was entered.
INLINE void emit(const struct pt_walker *walker, struct walk *walk, enum pt_event_kind kind,
		 uint64_t address, bool took_step)
{
	uint64_t time_ns =
		took_step || walk->left != walk->read ? walker->steps.time_ns : walker->time_ns;

	*walk->out++ = (struct pt_event){
		.stamp =
			pt_event_stamp(kind, time_ns + walk->instructions * walker->instruction_ns),
		.block = walk->at.block,
		.address = address,
	};
}

INLINE bool hold(struct walk *walk, struct pt_step step)
{
	walk->bits = step.bits;
	walk->left = walk->read = step.bit_count;
	return step.kind == PT_STEP_BITS || (step.kind == PT_STEP_TARGET && step.has_ip);
}

INLINE int read_step(struct pt_walker *walker, struct walk *walk)
{
	walker->time_ns = walker->steps.time_ns;

	struct pt_step step = pt_steps_quick(&walker->steps);

	if (__builtin_expect(hold(walk, step), 1))
		return GO_ON;
	walker->ahead = step;
	return PT_HALT_STEP;
}

INLINE bool take_bit(struct walk *walk)
{
	bool bit = walk->bits >> 63;

	walk->bits <<= 1;
	walk->left--;
	return bit;
}

// Some CPUs hold a target back until the TNT packet that they have begun is full.
static __attribute__((noinline)) bool read_deferred(struct pt_walker *walker, uint64_t *target)
{
	struct pt_step step = pt_steps_quick(&walker->steps);

	*target = step.ip;
	if (step.kind == PT_STEP_TARGET && step.has_ip) {
		walker->defers_targets = true;
		return true;
	}
	walker->ahead = step;
	return false;
}

// Follows an indirect branch.
INLINE int take_target(struct pt_walker *walker, struct walk *walk, enum pt_event_kind kind,
		       uint64_t return_address)
{
	const struct pt_routine *from = walk->at.block->routine;
	uint64_t target = walk->bits;

	if (UNLIKELY(walk->left)) {
		uint64_t deferred;

		if (!read_deferred(walker, &deferred))
			return PT_HALT_MISMATCH;
		target = deferred;
		walk->read = 0;
	}
	walk->at = locate(walker, target, kind == PT_EVENT_CALL);

	const struct pt_block *to = walk->at.block;

	if (UNLIKELY(!to))
		return PT_HALT_NO_MAPPING;
	if (kind != PT_EVENT_JUMP ||
	    ((to->routine != from || to->is_entry) && !to->routine->is_hidden))
		emit(walker, walk, kind, kind == PT_EVENT_CALL ? return_address : target, true);
	return walk->left ? GO_ON : read_step(walker, walk);
}

INLINE int take_return(struct pt_walker *walker, struct walk *walk, enum pt_event_kind kind)
{
	struct pt_position call = pt_walker_pop(walker);

	if (!walk->left)
		return take_target(walker, walk, kind, 0);
	if (UNLIKELY(!take_bit(walk)))
		return PT_HALT_MISMATCH;
	if (UNLIKELY(!call.block))
		return PT_HALT_NO_CALL;
	walk->at.block = pt_block_follow(walker->graph, call.block, PT_EDGE_NEXT);
	walk->at.bias = call.bias;
	emit(walker, walk, kind, call.block->ends[PT_EDGE_NEXT] + call.bias, true);
	return walk->left ? GO_ON : read_step(walker, walk);
}

INLINE int take_jump(struct pt_walker *walker, struct walk *walk, struct pt_block *block)
{
	if (block->kind == PT_BLOCK_BARE_CALL)
		pt_walker_push(walker, walk->at);
	walk->at.block = pt_block_follow(walker->graph, block, PT_EDGE_TAKEN);
	if (block->kind == PT_BLOCK_CROSSING)
		emit(walker, walk, PT_EVENT_CROSSING, pt_position_address(walk->at), false);
	return --walker->jumps_left ? GO_ON : PT_HALT_ENDLESS;
}

// Any block but a conditional one. It makes at most one event.
INLINE int take_branch(struct pt_walker *walker, struct walk *walk, struct pt_block *block)
{
	uint64_t next = block->ends[PT_EDGE_NEXT] + walk->at.bias;

	if (block->kind == PT_BLOCK_CALL) {
		pt_walker_push(walker, walk->at);
		walk->at.block = pt_block_follow(walker->graph, block, PT_EDGE_TAKEN);
		emit(walker, walk, PT_EVENT_CALL, next, false);
		return GO_ON;
	}
	if (block->kind == PT_BLOCK_RETURN)
		return take_return(walker, walk, PT_EVENT_RETURN);
	switch (block->kind) {
	case PT_BLOCK_INDIRECT_JUMP:
		return take_target(walker, walk, PT_EVENT_JUMP, 0);
	case PT_BLOCK_INDIRECT_CALL:
		pt_walker_push(walker, walk->at);
		return take_target(walker, walk, PT_EVENT_CALL, next);
	case PT_BLOCK_RETURN_JUMP:
		return take_return(walker, walk, PT_EVENT_JUMP);
	default:
		return take_jump(walker, walk, block);
	}
}

INLINE void count(struct pt_walker *walker, struct walk *walk, bool is_watched)
{
	walk->instructions += walk->at.block->count;
	if (is_watched)
		pt_walker_show(walker, walk->at, walk->at.block->count);
}

INLINE int take_block(struct pt_walker *walker, struct walk *walk, bool is_watched)
{
	struct pt_block *block = walk->at.block;

	if (block->kind == PT_BLOCK_CONDITIONAL) {
		if (UNLIKELY(!walk->left))
			return PT_HALT_MISMATCH;
		count(walker, walk, is_watched);
		walk->at.block = pt_block_follow(walker->graph, block, take_bit(walk));
		return walk->left ? GO_ON : read_step(walker, walk);
	}
	if (UNLIKELY(block->kind >= PT_BLOCK_FAR_CALL))
		return PT_HALT_BLOCK;
	if (UNLIKELY(walk->out >= walker->out_end))
		return PT_HALT_FULL;
	count(walker, walk, is_watched);
	return take_branch(walker, walk, block);
}

INLINE enum pt_halt walk_on(struct pt_walker *walker, bool is_watched)
{
	struct walk walk = { .at = walker->at,
			     .instructions = walker->instructions,
			     .out = walker->out };
	int halt;

	if (!hold(&walk, walker->ahead))
		return PT_HALT_STEP;
	walker->ahead.kind = PT_STEP_BITS;
	do
		halt = take_block(walker, &walk, is_watched);
	while (halt == GO_ON);
	if (halt != PT_HALT_STEP && walker->ahead.kind == PT_STEP_BITS) {
		if (walk.left != walk.read)
			walker->time_ns = walker->steps.time_ns;
		walker->ahead = (struct pt_step){
			.kind = walk.left || walk.read ? PT_STEP_BITS : PT_STEP_TARGET,
			.has_ip = !walk.left && !walk.read,
			.bit_count = walk.left,
			.bits = walk.bits,
		};
	}
	walker->at = walk.at;
	walker->instructions = walk.instructions;
	walker->out = walk.out;
	return (enum pt_halt)halt;
}

enum pt_halt pt_walk_quickly(struct pt_walker *walker)
{
	return pt_walker_is_watched(walker) ? walk_on(walker, true) : walk_on(walker, false);
}
