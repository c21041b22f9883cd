// Turns the allocators' calls into the blocks that they made and freed, for a listener.
#pragma once

#include "memory/names/allocation.h"
#include "sources/functions/modules.h"

// A thread's outermost call of an allocator. All zeroes is none.
struct allocator_call {
	bool is_open;    // its result is still awaited
	bool has_jumped; // it ended by a tail call
	bool is_astray;  // it went on in code that is not traced, so its result may never come
	bool is_freed;   // `old_block` has been reported so
	uint8_t kind;    // an enum allocator_kind
	uint32_t first_site;
	size_t depth; // of its frame in the thread's tracker
	uint64_t sp, return_address, start_ns;
	uint64_t size, alignment, old_block;
	uint64_t inner_result; // of the last allocator or helper that returned inside it
};

// All zeroes watches nothing.
struct heap_watch {
	struct allocation_listener listener;
	bool is_blind; // some allocator is switched off
	bool remarked_on_budget, remarked_on_control;
	uint64_t unseen; // blocks whose addresses were not seen
};

// An event of an allocator or a helper, with its values. The tracker has taken it.
struct allocator_event {
	const struct call_tracker *tracker;
	struct allocator_call *call;
	int32_t pid;
	uint32_t site;
	enum site_kind kind;
	uint64_t sp, time_ns;
	const struct buffer *values;
};

void heap_watch_take(struct heap_watch *watch, const struct allocator_event *event);

// The thread's call will have no more events.
void heap_watch_end_call(struct heap_watch *watch, struct allocator_call *call);

// Events of the process, or with -1 of any, were lost between the two times.
void heap_watch_miss(struct heap_watch *watch, int32_t pid, uint64_t from_ns, uint64_t to_ns);

// Follows the sites' switches. Allocators are of use only together, so where the budget has dropped
// one, this drops the rest.
void heap_watch_follow_switches(struct heap_watch *watch, struct modules *modules);

void heap_watch_finish(const struct heap_watch *watch, struct trace_writer *writer);
