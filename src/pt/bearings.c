#include "pt/bearings.h"

#include "base/numbers.h"

enum {
	PROBATION_BYTES = 64
};

static const char mismatch[] = "the PT data does not match the code, which may have changed";
static const char damage[] = "the PT data is damaged";

void pt_end_turn(struct pt_walker *walker)
{
	size_t turn = walker->bearings.turn;

	if (walker->bearings.has_task)
		walker->flow->events[turn].turn_size =
			(uint32_t)(pt_walker_event_count(walker) - turn);
}

// Returns the task's program.
static uint32_t ask_task(struct pt_walker *walker, enum pt_moment moment)
{
	const struct pt_sideband *sideband = &walker->job->sideband;
	uint64_t time_ns = walker->instruction_ns ? PT_TIME_NS_MAX : walker->time_ns;
	struct pt_task task = sideband->task_at(sideband->context, walker->steps.segment->stream,
						time_ns, walker->steps.cr3, moment);
	struct code_epoch epoch = code_map_epoch(walker->job->map, task.pid, time_ns);

	if (!pt_is_same_task(task, walker->task)) {
		walker->bearings.has_told_loss = false;
		walker->bearings.user_address = 0;
	}
	walker->task = task;
	walker->epoch = epoch.id;
	return epoch.program;
}

static void tell_task(struct pt_walker *walker, uint32_t program)
{
	struct pt_bearings *bearings = &walker->bearings;

	pt_end_turn(walker);
	bearings->turn = pt_walker_event_count(walker);

	struct pt_event *event =
		pt_walker_emit(walker, bearings->has_task ? PT_EVENT_TASK : PT_EVENT_FIRST_TASK, 0);

	event->task = walker->task;
	event->program = program;
	bearings->has_task = true;
	bearings->probation.until = NULL;
}

void pt_begin_turn(struct pt_walker *walker, enum pt_moment moment)
{
	tell_task(walker, ask_task(walker, moment));
}

static void tell_loss(struct pt_walker *walker, const char *reason, uint64_t address)
{
	struct pt_bearings *bearings = &walker->bearings;

	if (!bearings->has_task)
		pt_begin_turn(walker, PT_MOMENT_RUNNING);
	if (!bearings->has_told_loss)
		pt_walker_emit(walker, PT_EVENT_LOST, address)->reason = bearings->loss = reason;
	bearings->has_told_loss = bearings->is_lost = true;
	bearings->is_in_unknown_kernel = pt_is_kernel(address) && !walker->steps.in_guest;
	bearings->probation.until = NULL;
	walker->at.block = NULL;
}

void pt_lose(struct pt_walker *walker, const char *reason)
{
	tell_loss(walker, reason, 0);
}

// What is ahead has a cause of its own, which explains a packet that did not come.
static bool is_cut_short(const struct pt_walker *walker)
{
	enum pt_step_kind kind = walker->ahead.kind;

	return kind == PT_STEP_OVERFLOW || kind == PT_STEP_DAMAGE || kind == PT_STEP_END;
}

void pt_lose_by_mismatch(struct pt_walker *walker)
{
	struct pt_bearings *bearings = &walker->bearings;

	if (bearings->probation.until && walker->steps.next < bearings->probation.until) {
		walker->out = walker->flow->events + bearings->probation.events;
		walker->instructions = bearings->probation.instructions;
		pt_lose(walker, bearings->loss);
	} else if (is_cut_short(walker)) {
		walker->at.block = NULL;
	} else {
		pt_lose(walker, mismatch);
	}
}

const char *pt_obstacle(const struct pt_walker *walker)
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
	return block->kind == PT_BLOCK_INVALID ? mismatch : NULL;
}

// Returns the obstacle there.
static const char *look_at(struct pt_walker *walker, uint64_t address)
{
	walker->at = pt_walker_locate(walker, address, false);
	return pt_obstacle(walker);
}

bool pt_go_to(struct pt_walker *walker, uint64_t address)
{
	const char *reason = look_at(walker, address);

	if (reason)
		pt_lose(walker, reason);
	return !reason;
}

// A kernel whose code is missing is like one that is not traced: the user's calls stay open.
bool pt_go_to_kernel(struct pt_walker *walker, uint64_t address, uint64_t resume_address)
{
	const char *reason = look_at(walker, address);

	if (!reason)
		return true;
	if (!pt_is_kernel(resume_address)) {
		pt_walker_emit(walker, PT_EVENT_LEAVE, resume_address);
		walker->bearings.user_address = resume_address;
	}
	tell_loss(walker, reason, address);
	return false;
}

// Hardware's stack of returns has gone on changing while the flow was lost. Only the kernel's
// calls, which have all ended when it comes back, leave it as it was.
static void regain(struct pt_walker *walker, uint64_t address)
{
	struct pt_bearings *bearings = &walker->bearings;

	if (bearings->is_lost && !pt_goes_on_at(bearings->user_address, address))
		pt_walker_forget_calls(walker);
	bearings->is_lost = bearings->has_told_loss = bearings->is_in_unknown_kernel = false;
	bearings->user_address = 0;
}

// Begins at the address of the step ahead, if its code is there. While the flow stays lost, one
// event for each task is enough.
static bool begin(struct pt_walker *walker, enum pt_moment moment)
{
	uint64_t address = walker->ahead.ip;

	walker->time_ns = walker->steps.time_ns;

	uint32_t program = ask_task(walker, moment);
	const char *reason = look_at(walker, address);

	if (!pt_is_kernel(address) && reason)
		walker->bearings.user_address = 0;
	if (!pt_is_kernel(address) && walker->bearings.is_in_unknown_kernel)
		walker->bearings.has_told_loss = false;
	if (!reason || !walker->bearings.has_told_loss)
		tell_task(walker, program);
	if (reason)
		tell_loss(walker, reason, address);
	else
		regain(walker, address);
	return !reason;
}

static void begin_as(struct pt_walker *walker, enum pt_event_kind kind)
{
	if (begin(walker, kind == PT_EVENT_ARRIVE ? PT_MOMENT_ENABLED : PT_MOMENT_RUNNING))
		pt_walker_emit(walker, kind, walker->ahead.ip);
}

static void take_target(struct pt_walker *walker)
{
	struct pt_bearings *bearings = &walker->bearings;
	uint64_t address = walker->ahead.ip;
	bool arrives = bearings->is_in_unknown_kernel && !pt_is_kernel(address);

	if (walker->defers_targets && arrives) {
		bearings->has_told_loss = false;
		bearings->user_address = 0;
		pt_lose(walker, bearings->loss);
	}
	if (walker->defers_targets || !begin(walker, PT_MOMENT_RUNNING))
		return;
	bearings->has_used_target = true;
	bearings->probation.until =
		walker->steps.next + smaller(PROBATION_BYTES, walker->steps.segment->size);
	bearings->probation.events = pt_walker_event_count(walker);
	bearings->probation.instructions = walker->instructions;
	pt_walker_emit(walker,
		       arrives                      ? PT_EVENT_ARRIVE
		       : walker->at.block->is_entry ? PT_EVENT_FOUND_CALL
						    : PT_EVENT_FOUND,
		       address);
}

// These have a cause of their own, even if the flow was lost already.
static void take_break(struct pt_walker *walker, const char *reason)
{
	walker->bearings.has_told_loss = false;
	walker->bearings.user_address = 0;
	pt_lose(walker, reason);
}

void pt_seek(struct pt_walker *walker)
{
	const struct pt_step *step = &walker->ahead;

	walker->is_over = step->kind == PT_STEP_END || step->is_next_segment;
	if (walker->is_over)
		return;
	switch (step->kind) {
	case PT_STEP_SYNC:
		pt_walker_forget_calls(walker);
		if (step->has_ip)
			begin_as(walker, PT_EVENT_FOUND);
		break;
	case PT_STEP_ENABLE:
		// The task may have run elsewhere meanwhile.
		walker->bearings.has_told_loss = false;
		if (step->has_ip)
			begin_as(walker, PT_EVENT_ARRIVE);
		break;
	case PT_STEP_OVERFLOW:
		take_break(walker, "the CPU's PT buffer overflowed");
		if (step->has_ip)
			begin_as(walker, PT_EVENT_FOUND);
		break;
	case PT_STEP_DAMAGE:
		take_break(walker, damage);
		break;
	case PT_STEP_BITS:
	case PT_STEP_TARGET:
		if (!walker->bearings.is_lost)
			take_break(walker, damage);
		walker->steps.is_aborted = false;
		if (step->has_ip)
			take_target(walker);
		break;
	default:
		break;
	}
	pt_walker_advance(walker);
}
