// Books the time of one stretch of a call, event by event, to the nodes of a path tree.
#pragma once

#include "analysis/state_clock.h"
#include "analysis/why/path_tree.h"
#include "analysis/why/stall_overlap.h"

struct path_timer {
	struct path_tree *tree;
	struct state_clock clock;
	VECTOR(uint32_t) stack;
	size_t unbooked_depth; // open calls for which the tree had no room
	uint32_t syscall;      // the node of the one in progress, or NO_NODE
	uint64_t syscall_end_ns;
	// While its kernel calls are open, a system call is on the stack, which it makes so high.
	size_t enclosing_height;
	uint64_t enclosing_end_ns;
	uint32_t blocked_in; // where `blocked_ns` has passed since the last wake-up
	uint64_t blocked_ns;
	span_list *waits;     // or NULL
	size_t settled_waits; // those before the block in progress
};

// `entry` is that of the tree's root.
void path_timer_init(struct path_timer *timer, struct path_tree *tree, const struct event *entry,
		     enum sched_state state);
void path_timer_deinit(struct path_timer *timer);

// Adds to `waits` the times when the thread is blocked, unless a timer ends the block.
void path_timer_list_waits(struct path_timer *timer, span_list *waits);

// Takes the events after the entry, up to its exit.
void path_timer_take(struct path_timer *timer, const struct event *event);
