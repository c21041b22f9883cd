// All that the quick walk leaves: interrupts, far transfers, and the end of tracing.
#include "pt/bearings.h"

static void count(struct pt_walker *walker, unsigned instructions)
{
	walker->instructions += instructions;
	if (pt_walker_is_watched(walker))
		pt_walker_show(walker, walker->at, instructions);
}

// Where the flow should go on after the block's last instruction has left it, or 0.
static uint64_t resume_address(struct pt_position at)
{
	uint8_t kind = at.block->kind;

	if (kind == PT_BLOCK_SIGNAL_RETURN)
		return PT_WHERE_SIGNALLED;
	if (kind == PT_BLOCK_RETURN || kind == PT_BLOCK_FAR_RETURN)
		return 0;
	return at.block->ends[PT_EDGE_NEXT] + at.bias;
}

static void leave(struct pt_walker *walker, uint64_t address)
{
	walker->steps.is_aborted = false;
	pt_walker_advance(walker);
	walker->at.block = NULL;
	pt_walker_emit(walker, PT_EVENT_LEAVE, address);
}

static void transfer(struct pt_walker *walker, enum pt_event_kind kind, uint64_t to)
{
	if (pt_go_to(walker, to))
		pt_walker_emit(walker, kind, to);
}

static void trap(struct pt_walker *walker, uint64_t to, uint64_t from)
{
	if (!pt_is_kernel(to))
		transfer(walker, PT_EVENT_JUMP, to);
	else if (pt_go_to_kernel(walker, to, from))
		pt_walker_emit(walker, PT_EVENT_TRAP, from);
}

static void return_far(struct pt_walker *walker, uint64_t to)
{
	uint64_t next = walker->at.block->ends[PT_EDGE_NEXT] + walker->at.bias;

	if (pt_is_kernel(next) && !pt_is_kernel(to))
		pt_begin_turn(walker, PT_MOMENT_RUNNING);
	// The kernel returns to its own next instruction to flush the pipeline.
	if (to == next)
		pt_go_to(walker, to);
	else
		transfer(walker, pt_is_kernel(next) ? PT_EVENT_TRAP_RETURN : PT_EVENT_JUMP, to);
}

// Its target may have been deferred, and then the bits that are ahead stay there.
static void take_far_block(struct pt_walker *walker)
{
	struct pt_step bits = walker->ahead;
	bool is_deferred = bits.kind == PT_STEP_BITS;

	if (is_deferred)
		pt_walker_advance(walker);
	if (walker->ahead.kind != PT_STEP_TARGET || !walker->ahead.has_ip) {
		pt_lose_by_mismatch(walker);
		return;
	}
	count(walker, walker->at.block->count);
	walker->time_ns = walker->steps.time_ns;
	walker->defers_targets |= is_deferred;
	if (walker->at.block->kind == PT_BLOCK_FAR_RETURN)
		return_far(walker, walker->ahead.ip);
	else
		trap(walker, walker->ahead.ip, resume_address(walker->at));
	if (is_deferred)
		walker->ahead = bits;
	else
		pt_walker_advance(walker);
}

static void take_interrupt(struct pt_walker *walker)
{
	uint64_t from = pt_walker_advance(walker).ip;

	if (walker->ahead.kind == PT_STEP_DISABLE) {
		leave(walker, from);
	} else if (walker->ahead.kind == PT_STEP_TARGET && walker->ahead.has_ip) {
		walker->time_ns = walker->steps.time_ns;
		if (walker->steps.is_aborted)
			transfer(walker, PT_EVENT_ABORT, walker->ahead.ip);
		else
			trap(walker, walker->ahead.ip, from);
		walker->steps.is_aborted = false;
		pt_walker_advance(walker);
	} else { // it only told where the flow was
		pt_go_to(walker, from);
	}
}

static void take_sync(struct pt_walker *walker)
{
	pt_walker_forget_calls(walker);
	walker->bearings.probation.until = NULL;
	if (walker->ahead.is_next_segment)
		walker->is_over = walker->flow->reaches_next = true;
	else if (pt_go_to(walker, walker->ahead.ip))
		pt_walker_advance(walker);
}

static bool is_direct(const struct pt_block *block)
{
	return block->kind == PT_BLOCK_CALL || block->kind == PT_BLOCK_JUMP ||
	       block->kind == PT_BLOCK_CROSSING || block->kind == PT_BLOCK_BARE_CALL ||
	       block->kind == PT_BLOCK_TASK_SWITCH;
}

static void take_direct_block(struct pt_walker *walker)
{
	struct pt_block *block = walker->at.block;

	count(walker, block->count);
	if (block->kind == PT_BLOCK_TASK_SWITCH)
		pt_begin_turn(walker, PT_MOMENT_SWITCHING);
	if (block->kind == PT_BLOCK_CALL || block->kind == PT_BLOCK_BARE_CALL)
		pt_walker_push(walker, walker->at);
	walker->at.block = pt_block_follow(walker->graph, block, PT_EDGE_TAKEN);
	if (block->kind == PT_BLOCK_CALL)
		pt_walker_emit(walker, PT_EVENT_CALL, block->ends[PT_EDGE_NEXT] + walker->at.bias);
	else if (block->kind == PT_BLOCK_CROSSING || block->kind == PT_BLOCK_TASK_SWITCH)
		pt_walker_emit(walker, PT_EVENT_CROSSING, pt_position_address(walker->at));
	walker->jumps_left--;
}

static void give_way(struct pt_walker *walker)
{
	const char *reason = pt_obstacle(walker);

	if (reason)
		pt_lose(walker, reason);
	else
		pt_lose_by_mismatch(walker);
}

// The step ahead names an instruction that comes before any branch which needs a packet.
static void approach_address(struct pt_walker *walker)
{
	const struct pt_block *block = walker->at.block;
	uint64_t wanted = walker->ahead.ip - walker->at.bias;
	unsigned index = 0;

	while (index < block->count && pt_block_instruction(block, index) != wanted)
		index++;
	// A page fault comes before the instruction that is not there yet.
	if (index < block->count || (block->kind >= PT_BLOCK_MISSING && block->address == wanted)) {
		count(walker, index);
		if (walker->ahead.kind == PT_STEP_SYNC)
			take_sync(walker);
		else
			take_interrupt(walker);
	} else if (is_direct(block)) {
		take_direct_block(walker);
	} else {
		give_way(walker);
	}
}

// Tracing ends at the next branch that needs a packet, or at a direct one that leaves a filter.
static void approach_disable(struct pt_walker *walker)
{
	struct pt_position at = walker->at;
	bool is_filtered = walker->ahead.has_ip && at.block->count &&
			   walker->ahead.ip == at.block->ends[PT_EDGE_TAKEN] + at.bias;

	if (is_direct(at.block) && !is_filtered) {
		take_direct_block(walker);
		return;
	}
	if (pt_obstacle(walker)) {
		give_way(walker);
		return;
	}
	count(walker, at.block->count);
	walker->time_ns = walker->steps.time_ns;
	walker->at.block = NULL;
	if (at.block->kind == PT_BLOCK_RETURN) {
		pt_walker_pop(walker);
		pt_walker_emit(walker, PT_EVENT_LAST_RETURN, 0);
	} else if (at.block->kind == PT_BLOCK_FAR_RETURN) {
		pt_walker_emit(walker, PT_EVENT_TRAP_RETURN, 0);
	}
	leave(walker, resume_address(at));
}

// The flow ends with no packet that says where.
static void break_off(struct pt_walker *walker)
{
	enum pt_step_kind kind = walker->ahead.kind;

	walker->at.block = NULL;
	// Some CPUs give a PSB an address although tracing is enabled only after it.
	if (kind == PT_STEP_ENABLE && pt_event_kind(walker->out - 1) == PT_EVENT_FOUND)
		walker->out--;
	else if (kind != PT_STEP_OVERFLOW && kind != PT_STEP_DAMAGE)
		pt_walker_emit(walker, PT_EVENT_LEAVE, 0);
}

// The step ahead is neither bits nor a target with an address.
static void approach_step(struct pt_walker *walker)
{
	enum pt_step_kind kind = walker->ahead.kind;

	if (kind == PT_STEP_DISABLE)
		approach_disable(walker);
	else if (walker->ahead.has_ip && (kind == PT_STEP_INTERRUPT || kind == PT_STEP_SYNC))
		approach_address(walker);
	else if (kind == PT_STEP_TARGET)
		pt_lose_by_mismatch(walker);
	else
		break_off(walker);
}

static void take_rare_block(struct pt_walker *walker)
{
	if (walker->at.block->kind >= PT_BLOCK_MISSING || !walker->steps.is_64_bit)
		give_way(walker);
	else if (walker->at.block->kind == PT_BLOCK_TASK_SWITCH)
		take_direct_block(walker);
	else
		take_far_block(walker);
}

void pt_walk_carefully(struct pt_walker *walker, enum pt_halt halt)
{
	switch (halt) {
	case PT_HALT_STEP:
		approach_step(walker);
		break;
	case PT_HALT_BLOCK:
		take_rare_block(walker);
		break;
	case PT_HALT_NO_CALL:
		pt_lose(walker,
			walker->bearings.loss ?: "a function returned whose call had been lost");
		break;
	case PT_HALT_NO_MAPPING:
		give_way(walker);
		break;
	case PT_HALT_MISMATCH:
		pt_lose_by_mismatch(walker);
		break;
	case PT_HALT_FULL:
	case PT_HALT_ENDLESS:
		break;
	}
}
