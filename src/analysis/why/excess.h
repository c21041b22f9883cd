// Compares a slow call's paths with the typical ones, and names the few that hold the difference.
#pragma once

#include "analysis/why/path_tree.h"

enum {
	MOST_CAUSES = 5,
	MOST_REPEATS = 5,
};

// Something that was called far more often than is typical. Nodes are those of the slow tree.
struct repeat {
	uint32_t node;
	uint64_t typical_calls; // rounded
	uint64_t excess_ns;     // the part of the cause that lies in it
};

// The extra time in one state, in a node and beneath it, that no other cause holds.
struct cause {
	uint32_t node;
	enum sched_state state;
	uint64_t excess_ns;
	bool spread; // much of it lies in callees, none of which stands out
	// The first such step on the path, or else such callees of its end, heaviest first.
	struct repeat repeats[MOST_REPEATS];
	size_t repeat_count;
};

typedef VECTOR(struct cause) cause_list;

// `typical` is the sum of `typical_calls` calls, which may be none. The heaviest cause comes first.
void find_causes(cause_list *causes, const struct path_tree *slow, const struct path_tree *typical,
		 size_t typical_calls);
