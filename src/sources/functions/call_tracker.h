// Turns one thread's raw events into calls that nest like brackets.
//
// No return address is ever changed, so a call that an exception or longjmp leaves has no exit
// event. Each event carries the stack pointer instead: an open call whose return address lies
// beneath it has been abandoned. A coroutine's calls are shown on top of the thread's own, and a
// signal stack's on top of both. An exit that matches no open call is ignored.
#pragma once

#include <stddef.h>

#include "probe/records.h"
#include "probe/stub_abi.h"
#include "sources/functions/site_numbers.h"
#include "sources/functions/stack_layout.h"
#include "trace/write/call_encoder.h"

enum {
	TRACKER_BATCH_MAX = 1024, // a batch stays in the first-level cache
	RECENT_STALLS = 16,
};

// Events up to `ticks` are read, and dated back from there.
struct deadline {
	uint64_t ticks, ns, scale;
};

// A stack that is a local variable, and so ends with the call that owns it.
struct inner_stack {
	struct stack_range range;
	size_t owner_depth;
};

struct stall {
	uint64_t start_ns, duration_ns;
};

// A call that outlasted its trigger.
struct slow_call {
	uint32_t site;
	uint64_t end_ns, duration_ns;
};

struct call_tracker {
	struct call_encoder *encoder;
	const struct site_numbers *sites;
	struct stack_layout layout;

	VECTOR(struct frame) frames; // the first is no call: it stands for the top of the stack
	struct side_stack *side;     // the running coroutine, whose frames start at `side_base`
	size_t side_base;
	VECTOR(struct stall) side_stalls; // since it began to run
	size_t signal_base;               // or 0
	uint64_t floor; // a call between here and the innermost frame simply nests in it
	VECTOR(struct inner_stack) inner_stacks;
	struct stall recent_stalls[RECENT_STALLS]; // by `stall_count` modulo their number
	uint64_t stall_count;
	struct slow_call slowest; // since the caller last cleared its duration
	uint64_t calls;
	bool is_first_program; // so nothing waits for it while it is being set up
};

// The tracker must stay at its address.
void call_tracker_init(struct call_tracker *tracker, struct trace_writer *writer, uint32_t thread,
		       const struct site_numbers *sites, struct side_stacks *sides);
void call_tracker_deinit(struct call_tracker *tracker);

// With no call open.
void call_tracker_set_stack(struct call_tracker *tracker, struct stack_range own);

// Takes ordinary events from memory that may be changing, and stops before the first other one.
// Returns how many it took, of 1 to TRACKER_BATCH_MAX.
size_t call_tracker_run(struct call_tracker *tracker, const struct slot *slots, size_t count,
			struct deadline deadline);

// Takes any one event. The site's function must have its number.
void call_tracker_event(struct call_tracker *tracker, uint32_t site, enum site_kind kind,
			uint64_t sp, uint64_t time_ns);

// The same for an event with values, which `values_pack` made.
void call_tracker_event_with(struct call_tracker *tracker, uint32_t site, enum site_kind kind,
			     uint64_t sp, uint64_t time_ns, const struct buffer *values);

// Takes a call that was already in progress. Outer ones come first.
void call_tracker_adopt(struct call_tracker *tracker, uint32_t site, uint64_t sp, uint64_t time_ns);

// Some functions were switched off, so no exit will come. Each of their open calls ends as
// unfinished: at once, or else when the calls inside it have ended.
void call_tracker_cut(struct call_tracker *tracker, uint64_t time_ns);

// The thread has jumped, and a call made now would have this stack pointer.
void call_tracker_land(struct call_tracker *tracker, uint64_t sp, uint64_t time_ns);

// Whether an event there takes over a coroutine, so that other threads must be up to date.
bool call_tracker_switches(const struct call_tracker *tracker, uint64_t sp);

void call_tracker_add_side_stack(struct call_tracker *tracker, struct stack_range range,
				 uint64_t time_ns);
void call_tracker_set_signal_stack(struct call_tracker *tracker, struct stack_range range);

void call_tracker_stall(struct call_tracker *tracker, uint64_t from_ns, uint64_t to_ns);

// Ends every open call as unfinished, no earlier than the last event.
void call_tracker_close_all(struct call_tracker *tracker, uint64_t time_ns);
