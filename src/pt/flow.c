// All that the quick walk leaves: interrupts, far transfers, enabling, and finding a lost flow.
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "pt/walker.h"

enum {
	FIRST_EVENTS = 1 << 12,
	SPARE_EVENTS = 8, // what one step can make, past the end that is checked
	// A byte holds six returns, each with its call and a jump or two. Only damage makes more.
	EVENTS_PER_BYTE_MAX = 32,
	JUMPS_PER_BYTE_MAX = 256,
	// A flow that was found at a mere target is dropped if it fails within so many bytes.
	PROBATION_BYTES = 64,
};

#define MISMATCH "the PT data does not match the code, which may have changed"

// Where the flow was last found at a target. That may have been a deferred one, whose bits came
// before it, so that the walk from there is wrong.
struct probation {
	const uint8_t *until;
	size_t events;
	uint64_t instructions;
};

struct run {
	struct pt_walker *walker;
	struct probation probation;
	bool has_task, has_told_loss, is_over;
};

struct pt_walker *pt_walker_create(const struct pt_job *job, struct pt_graph *graph)
{
	struct pt_walker *walker = NEW(struct pt_walker);

	walker->job = job;
	walker->graph = graph;
	walker->instruction_ns = !job->setup.has_tsc;
	return walker;
}

void pt_walker_destroy(struct pt_walker *walker)
{
	free(walker);
}

static size_t event_count(const struct pt_walker *walker)
{
	return (size_t)(walker->out - walker->flow->events);
}

static void reserve_events(struct pt_walker *walker, size_t count, size_t wanted)
{
	struct pt_flow *flow = walker->flow;

	if (flow->capacity < wanted) {
		flow->capacity = wanted;
		flow->events = xreallocarray(flow->events, wanted, sizeof(*flow->events));
	}
	walker->out = flow->events + count;
	walker->out_end = flow->events + flow->capacity - SPARE_EVENTS;
}

static struct pt_event *emit(struct pt_walker *walker, enum pt_event_kind kind, uint64_t address)
{
	uint64_t time_ns = walker->time_ns + walker->instructions * walker->instruction_ns;

	*walker->out = (struct pt_event){ .stamp = pt_event_stamp(kind, time_ns),
					  .block = walker->at.block,
					  .address = address };
	return walker->out++;
}

// Takes the step ahead, and reads another.
static struct pt_step advance(struct pt_walker *walker)
{
	struct pt_step step = walker->ahead;

	walker->time_ns = walker->steps.time_ns;
	walker->ahead = pt_steps_quick(&walker->steps);
	return step;
}

static void forget_calls(struct pt_walker *walker)
{
	memset(walker->returns, 0, sizeof(walker->returns));
}

static void ask_task(struct run *run, enum pt_moment moment)
{
	struct pt_walker *walker = run->walker;
	const struct pt_sideband *sideband = &walker->job->sideband;
	uint64_t time_ns = walker->instruction_ns ? PT_TIME_NS_MAX : walker->time_ns;
	struct pt_task task = sideband->task_at(sideband->context, walker->steps.segment->stream,
						time_ns, walker->steps.cr3, moment);
	struct code_epoch epoch = code_map_epoch(walker->job->map, task.pid, time_ns);
	bool is_same = run->has_task && task.tid == walker->task.tid;

	// While the flow stays lost, one event for each task is enough.
	if (is_same && run->has_told_loss && epoch.id == walker->epoch)
		return;

	struct pt_event *event = emit(walker, run->has_task ? PT_EVENT_TASK : PT_EVENT_FIRST_TASK, 0);

	event->task = walker->task = task;
	event->program = epoch.program;
	walker->epoch = epoch.id;
	run->has_told_loss &= is_same;
	run->has_task = true;
}

static void lose(struct run *run, const char *reason)
{
	struct pt_walker *walker = run->walker;

	if (!run->has_task)
		ask_task(run, PT_MOMENT_RUNNING);
	if (!run->has_told_loss)
		emit(walker, PT_EVENT_LOST, 0)->reason = reason;
	run->has_told_loss = walker->is_lost = true;
	run->probation.until = NULL;
	walker->at.block = NULL;
	forget_calls(walker);
}

static void lose_by_mismatch(struct run *run)
{
	struct pt_walker *walker = run->walker;

	if (run->probation.until && walker->steps.next < run->probation.until) {
		walker->out = walker->flow->events + run->probation.events;
		walker->instructions = run->probation.instructions;
		run->has_told_loss = true;
	}
	lose(run, MISMATCH);
}

static const char *obstacle(const struct pt_walker *walker)
{
	const struct pt_block *block = walker->at.block;

	if (walker->steps.in_guest)
		return "a virtual machine ran, whose code is not known";
	if (!walker->steps.is_64_bit)
		return "32-bit code ran, which weft does not decode";
	if (!block)
		return "code ran where no mapping was recorded";
	if (block->kind == PT_BLOCK_MISSING)
		return code_image_absence(block->routine->image, block->address);
	return block->kind == PT_BLOCK_INVALID ? MISMATCH : NULL;
}

static bool go_to(struct run *run, uint64_t address)
{
	struct pt_walker *walker = run->walker;

	walker->at = pt_walker_locate(walker, address, false);

	const char *reason = obstacle(walker);

	if (reason)
		lose(run, reason);
	else
		run->has_told_loss = walker->is_lost = false;
	return !reason;
}

// These take their step only afterwards, since reading the next one may change the modes.
static void begin_at_step(struct run *run, enum pt_moment moment)
{
	struct pt_walker *walker = run->walker;
	bool arrives = moment == PT_MOMENT_ENABLED;

	walker->time_ns = walker->steps.time_ns;
	ask_task(run, moment);
	if (go_to(run, walker->ahead.ip))
		emit(walker, arrives ? PT_EVENT_ARRIVE : PT_EVENT_FOUND, walker->ahead.ip);
}

static void begin_on_probation(struct run *run)
{
	struct pt_walker *walker = run->walker;

	begin_at_step(run, PT_MOMENT_RUNNING);
	if (walker->at.block)
		run->probation = (struct probation){
			walker->steps.next + smaller(PROBATION_BYTES, walker->steps.segment->size),
			event_count(walker) - 1,
			walker->instructions,
		};
}

static void take_overflow(struct run *run)
{
	// It has a cause of its own, even if the flow was lost already.
	run->has_told_loss = false;
	lose(run, "the CPU's PT buffer overflowed");
	if (run->walker->ahead.has_ip)
		begin_at_step(run, PT_MOMENT_RUNNING);
}

// While tracing is disabled, or the flow is lost.
static void idle(struct run *run)
{
	struct pt_walker *walker = run->walker;
	const struct pt_step *step = &walker->ahead;

	switch (step->kind) {
	case PT_STEP_SYNC:
		run->is_over = step->is_next_segment;
		forget_calls(walker);
		if (step->has_ip && !run->is_over)
			begin_at_step(run, PT_MOMENT_RUNNING);
		break;
	case PT_STEP_ENABLE:
		if (step->has_ip)
			begin_at_step(run, PT_MOMENT_ENABLED);
		break;
	case PT_STEP_OVERFLOW:
		take_overflow(run);
		break;
	case PT_STEP_DAMAGE:
		lose(run, "the PT data is damaged");
		break;
	case PT_STEP_BITS:
	case PT_STEP_TARGET:
		if (!walker->is_lost)
			lose(run, "the PT data is damaged");
		if (step->has_ip && !walker->defers_targets)
			begin_on_probation(run);
		break;
	default:
		run->is_over = step->kind == PT_STEP_END;
		break;
	}
	if (!run->is_over)
		advance(walker);
}

static void count(struct pt_walker *walker, unsigned instructions)
{
	walker->instructions += instructions;
	if (pt_walker_is_watched(walker))
		pt_walker_show(walker, walker->at, instructions);
}

static void leave(struct pt_walker *walker, uint64_t resume_address)
{
	advance(walker);
	walker->at.block = NULL;
	emit(walker, PT_EVENT_LEAVE, resume_address);
}

// The step ahead is its target.
static void transfer(struct run *run, enum pt_event_kind kind, uint64_t from)
{
	struct pt_walker *walker = run->walker;
	uint64_t to = walker->ahead.ip;

	walker->time_ns = walker->steps.time_ns;
	if (pt_is_kernel(from) && !pt_is_kernel(to))
		ask_task(run, PT_MOMENT_RUNNING);
	if (walker->steps.is_aborted || !pt_is_kernel(kind == PT_EVENT_TRAP ? to : from))
		kind = PT_EVENT_JUMP;
	walker->steps.is_aborted = false;
	// The kernel returns to its own next instruction to flush the pipeline.
	if (go_to(run, to) && (kind != PT_EVENT_TRAP_RETURN || to != from))
		emit(walker, kind, kind == PT_EVENT_TRAP ? from : to);
	advance(walker);
}

static void take_far_block(struct run *run)
{
	struct pt_walker *walker = run->walker;
	const struct pt_block *block = walker->at.block;
	uint64_t next = block->ends[PT_EDGE_NEXT] + walker->at.bias;

	count(walker, block->count);
	if (walker->ahead.kind != PT_STEP_TARGET)
		lose_by_mismatch(run);
	else
		transfer(run, block->kind == PT_BLOCK_FAR_CALL ? PT_EVENT_TRAP : PT_EVENT_TRAP_RETURN,
			 next);
}

static void take_interrupt(struct run *run)
{
	struct pt_walker *walker = run->walker;
	uint64_t from = advance(walker).ip;

	if (walker->ahead.kind == PT_STEP_DISABLE)
		leave(walker, from);
	else if (walker->ahead.kind == PT_STEP_TARGET && walker->ahead.has_ip)
		transfer(run, PT_EVENT_TRAP, from);
	else // it only told where the flow was
		go_to(run, from);
}

static void take_sync(struct run *run)
{
	struct pt_walker *walker = run->walker;

	forget_calls(walker);
	run->probation.until = NULL;
	if (walker->ahead.is_next_segment)
		run->is_over = walker->flow->reaches_next = true;
	else if (go_to(run, walker->ahead.ip))
		advance(walker);
}

static bool is_direct(const struct pt_block *block)
{
	return block->kind == PT_BLOCK_CALL || block->kind == PT_BLOCK_JUMP ||
	       block->kind == PT_BLOCK_CROSSING || block->kind == PT_BLOCK_BARE_CALL;
}

static void take_direct_block(struct run *run)
{
	struct pt_walker *walker = run->walker;
	struct pt_block *block = walker->at.block;

	count(walker, block->count);
	if (block->kind == PT_BLOCK_CALL || block->kind == PT_BLOCK_BARE_CALL)
		pt_walker_push(walker, walker->at);
	walker->at.block = pt_block_follow(walker->graph, block, PT_EDGE_TAKEN);
	if (block->kind == PT_BLOCK_CALL)
		emit(walker, PT_EVENT_CALL, block->ends[PT_EDGE_NEXT] + walker->at.bias);
	else if (block->kind == PT_BLOCK_CROSSING)
		emit(walker, PT_EVENT_CROSSING, pt_position_address(walker->at));
	if (!--walker->jumps_left)
		lose_by_mismatch(run);
}

// The step ahead names an instruction that comes before any branch which needs a packet.
static void approach_address(struct run *run)
{
	struct pt_walker *walker = run->walker;
	const struct pt_block *block = walker->at.block;
	uint64_t wanted = walker->ahead.ip - walker->at.bias;
	unsigned index = 0;

	while (index < block->count && pt_block_instruction(block, index) != wanted)
		index++;
	// A page fault comes before the instruction that is not there yet.
	if (index < block->count || (block->kind >= PT_BLOCK_MISSING && block->address == wanted)) {
		count(walker, index);
		if (walker->ahead.kind == PT_STEP_SYNC)
			take_sync(run);
		else
			take_interrupt(run);
	} else if (is_direct(block)) {
		take_direct_block(run);
	} else if (obstacle(walker)) {
		lose(run, obstacle(walker));
	} else {
		lose_by_mismatch(run);
	}
}

// Tracing ends at the next branch that needs a packet, or at a direct one that leaves a filter.
static void approach_disable(struct run *run)
{
	struct pt_walker *walker = run->walker;
	const struct pt_block *block = walker->at.block;
	uint64_t next = block->ends[PT_EDGE_NEXT] + walker->at.bias;
	bool is_filtered = walker->ahead.has_ip &&
			   walker->ahead.ip == block->ends[PT_EDGE_TAKEN] + walker->at.bias;

	if (is_direct(block) && !is_filtered) {
		take_direct_block(run);
		return;
	}
	if (obstacle(walker)) {
		lose(run, obstacle(walker));
		return;
	}
	count(walker, block->count);
	walker->time_ns = walker->steps.time_ns;
	walker->at.block = NULL;
	if (block->kind == PT_BLOCK_RETURN) {
		pt_walker_pop(walker);
		emit(walker, PT_EVENT_LAST_RETURN, 0);
	} else if (block->kind == PT_BLOCK_FAR_RETURN) {
		emit(walker, PT_EVENT_TRAP_RETURN, 0);
	}
	leave(walker, block->kind == PT_BLOCK_RETURN || block->kind == PT_BLOCK_FAR_RETURN ? 0 : next);
}

// The step ahead is neither bits nor a target with an address.
static void approach_step(struct run *run)
{
	struct pt_walker *walker = run->walker;

	if (walker->ahead.kind == PT_STEP_DISABLE) {
		approach_disable(run);
	} else if (walker->ahead.has_ip && (walker->ahead.kind == PT_STEP_INTERRUPT ||
					    walker->ahead.kind == PT_STEP_SYNC)) {
		approach_address(run);
	} else if (walker->ahead.kind == PT_STEP_TARGET) {
		lose_by_mismatch(run);
	} else {
		// Some CPUs give a PSB an address although tracing is enabled only after it.
		walker->at.block = NULL;
		if (walker->ahead.kind != PT_STEP_OVERFLOW && walker->ahead.kind != PT_STEP_DAMAGE)
			emit(walker, PT_EVENT_LEAVE, 0);
	}
}

static void take_switch(struct run *run)
{
	struct pt_walker *walker = run->walker;

	ask_task(run, PT_MOMENT_SWITCHING);
	walker->at.block = pt_block_follow(walker->graph, walker->at.block, PT_EDGE_TAKEN);
	emit(walker, PT_EVENT_CROSSING, pt_position_address(walker->at));
}

static void walk(struct run *run)
{
	struct pt_walker *walker = run->walker;

	if (walker->at.block->kind == PT_BLOCK_TASK_SWITCH) {
		take_switch(run);
		return;
	}
	switch (pt_walk_quickly(walker)) {
	case PT_HALT_STEP:
		if (walker->at.block->kind != PT_BLOCK_TASK_SWITCH)
			approach_step(run);
		break;
	case PT_HALT_BLOCK:
		if (obstacle(walker))
			lose(run, obstacle(walker));
		else if (walker->at.block->kind != PT_BLOCK_TASK_SWITCH)
			take_far_block(run);
		break;
	case PT_HALT_FULL:
		break;
	case PT_HALT_NO_CALL:
		lose(run, "a function returned whose call had been lost");
		break;
	case PT_HALT_NO_MAPPING:
		lose(run, obstacle(walker));
		break;
	case PT_HALT_MISMATCH:
	case PT_HALT_ENDLESS:
		lose_by_mismatch(run);
		break;
	}
}

// The packets are still counted, and their times read.
static void give_up(struct run *run)
{
	struct pt_walker *walker = run->walker;

	reserve_events(walker, event_count(walker), event_count(walker) + SPARE_EVENTS);
	lose(run, MISMATCH);
	while (walker->ahead.kind != PT_STEP_END && !walker->ahead.is_next_segment)
		advance(walker);
	run->is_over = true;
}

static void take_turn(struct run *run, size_t events_max)
{
	struct pt_walker *walker = run->walker;
	size_t events = event_count(walker);

	if (!walker->jumps_left || events >= events_max)
		give_up(run);
	else if (walker->out >= walker->out_end)
		reserve_events(walker, events, 2 * walker->flow->capacity);
	else if (walker->at.block)
		walk(run);
	else
		idle(run);
}

void pt_walker_run(struct pt_walker *walker, const struct pt_segment *segment, struct pt_flow *flow)
{
	struct run run = { .walker = walker, .is_over = !segment->size };

	walker->flow = flow;
	walker->at.block = NULL;
	walker->instructions = 0;
	walker->jumps_left = FIRST_EVENTS + JUMPS_PER_BYTE_MAX * segment->size;
	walker->is_lost = walker->defers_targets = flow->reaches_next = false;
	reserve_events(walker, 0, FIRST_EVENTS);
	pt_steps_init(&walker->steps, walker->job, segment);
	if (segment->size)
		advance(walker);
	while (!run.is_over)
		take_turn(&run, FIRST_EVENTS + EVENTS_PER_BYTE_MAX * segment->size);
	flow->count = event_count(walker);
	flow->instructions = walker->instructions;
	flow->packets = walker->steps.counts;
}
