// The call paths beneath one or more calls, with the time of each by scheduling state.
// A function that is on the path already leads back to its node, so recursion adds none.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "trace/event.h"

#define NO_NODE UINT32_MAX

// A function or a system call.
struct path_step {
	uint32_t id; // the function, or the system call's number
	bool is_syscall;
	uint8_t abi;
};

struct wake_up {
	uint64_t time_ns;
	uint64_t blocked_ns;
	struct sched_change change; // it owns `waker_name`
};

struct path_node {
	struct path_step step;
	uint32_t parent; // an earlier node; NO_NODE for the root, which is the first
	uint64_t calls;
	uint64_t self_ns[SCHED_STATES];
	uint64_t wake_ups;
	struct wake_up longest_wait;
	uint64_t longest_syscall_ns;
	char *longest_syscall; // with its arguments, or NULL
};

// All zeroes is the empty tree.
struct path_tree {
	VECTOR(struct path_node) nodes;
	struct map node_of_edge;
	bool overflowed; // some paths got no node, and their time stayed with a caller
};

void path_tree_deinit(struct path_tree *tree);

// Calls of different functions share the root.
void path_tree_set_root(struct path_tree *tree, uint32_t function);

// Both return NO_NODE if there is no such node. The first adds one while there is room.
uint32_t path_tree_descend(struct path_tree *tree, uint32_t parent, struct path_step step);
uint32_t path_tree_find_child(const struct path_tree *tree, uint32_t parent, struct path_step step);

static inline struct path_step syscall_step(const struct syscall *call)
{
	return (struct path_step){ call->number, true, call->abi };
}
