// What the control flow does that bears on a call stack. Workers make these without knowing the
// stack, and one thread turns them into calls.
#pragma once

#include "pt/graph.h"
#include "pt/input.h"

// `block` is where the flow goes, and `address` is that block's as it ran, unless it says otherwise.
enum pt_event_kind {
	PT_EVENT_CALL,     // `address` is where it will return
	PT_EVENT_RETURN,
	PT_EVENT_LAST_RETURN, // it leaves what is traced, and has neither
	PT_EVENT_CROSSING, // a direct jump into another function
	PT_EVENT_JUMP,     // an indirect one, or one to a function's entry
	PT_EVENT_TRAP,     // into the kernel, which should come back to `address`
	PT_EVENT_TRAP_RETURN, // `block` is NULL if it leaves what is traced
	PT_EVENT_LEAVE,       // tracing is disabled, and should go on at `address`, or 0
	PT_EVENT_ARRIVE,      // tracing is enabled
	PT_EVENT_FOUND,       // the flow is known again, or goes on from the segment before
	PT_EVENT_LOST,
	PT_EVENT_TASK,       // the events that follow are this task's
	PT_EVENT_FIRST_TASK, // the same, unless the flow goes on from the segment before
};

struct pt_event {
	uint64_t stamp; // the time, and the kind in the low byte
	union {
		const struct pt_block *block;
		const char *reason;
		uint32_t program; // as in `struct code_epoch`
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
