// What the control flow does that bears on a call stack. Workers make these without knowing the
// stack, and one thread turns them into calls.
#pragma once

#include "pt/graph.h"
#include "pt/input.h"

// Unless a kind says otherwise, `block` is where the flow goes, and `address` is its own as it ran.
enum pt_event_kind {
	PT_EVENT_CALL, // `address` is where it will return
	PT_EVENT_RETURN,
	PT_EVENT_LAST_RETURN, // it leaves what is traced, and has neither
	PT_EVENT_CROSSING,    // a direct jump into another function
	PT_EVENT_JUMP,        // an indirect one, or one to a function's entry
	PT_EVENT_ABORT,       // of a transaction
	// For these two, `address` is where the flow should go on later, or 0 if that is unknown.
	PT_EVENT_TRAP,        // into the kernel
	PT_EVENT_LEAVE,       // for what is not traced
	PT_EVENT_TRAP_RETURN, // `block` is NULL if it leaves what is traced
	PT_EVENT_ARRIVE,      // from what is not traced
	PT_EVENT_FOUND,       // the flow is known again, or goes on from the segment before
	PT_EVENT_FOUND_CALL,  // the same, just as a branch enters a function
	PT_EVENT_LOST,        // `address` is that of code which is missing, or 0
	PT_EVENT_TASK,        // the events that follow are this task's
	PT_EVENT_FIRST_TASK,  // the same, unless the flow goes on from the segment before
};

// In place of an address: where the signal that has just ended came.
#define PT_WHERE_SIGNALLED UINT64_C(1)

struct pt_event {
	uint64_t stamp; // the time, and the kind in the low byte
	union {
		const struct pt_block *block;
		const char *reason;
		struct {
			uint32_t program;   // as in `struct code_epoch`
			uint32_t turn_size; // how far the next event of a task is, or the end
		};
	};
	union {
		uint64_t address;
		struct pt_task task;
	};
};

static inline uint64_t pt_event_stamp(enum pt_event_kind kind, uint64_t time_ns)
{
	return time_ns << 8 | kind;
}

static inline enum pt_event_kind pt_event_kind(const struct pt_event *event)
{
	return (uint8_t)event->stamp;
}

static inline uint64_t pt_event_time(const struct pt_event *event)
{
	return event->stamp >> 8;
}

static inline bool pt_is_kernel(uint64_t address)
{
	return (int64_t)address < 0;
}

static inline bool pt_is_same_task(struct pt_task a, struct pt_task b)
{
	return a.pid == b.pid && a.tid == b.tid;
}

// The kernel may step back to restart a system call, or step over a breakpoint.
static inline bool pt_goes_on_at(uint64_t resume_address, uint64_t address)
{
	const uint64_t syscall_size = 2;

	return address - resume_address + syscall_size <= 2 * syscall_size;
}
