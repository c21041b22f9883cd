// Sums calls and self time for each distinct stack.
//
// Two limits keep any trace cheap, and neither changes a function's calls or self time. A call
// below `max_depth` is counted under its first `max_depth` callers and a placeholder. A tree that
// reaches `max_nodes` hands over its sums and starts again, so a stack may come more than once.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/map.h"
#include "base/vector.h"
#include "trace/event.h"

// Frames that are no functions. They are numbered after the trace's functions.
enum placeholder {
	PLACEHOLDER_ELIDED,    // the callers beyond `max_depth`
	PLACEHOLDER_FILTERED,  // callees that the selection hid, with all their time
	PLACEHOLDER_TRUNCATED, // the outer frames that a sample lacks
	PLACEHOLDERS,
};

struct stack_sums {
	const uint32_t *functions; // the innermost first
	size_t depth;
	uint64_t calls, self_ns; // or samples and their periods
	uint32_t counter;        // of those
};

typedef void stack_visitor(void *context, const struct stack_sums *stack);

struct call_node {
	uint32_t parent, function;
	uint64_t calls, self_ns;
};

struct call_frame {
	uint32_t node, function;
	uint64_t callees_ns;
};

// The caller sets the first five members, and leaves the rest zero.
struct call_tree {
	uint32_t function_count;
	uint32_t max_depth, max_nodes;
	stack_visitor *visit;
	void *context;

	uint64_t elided_entries; // how many lost callers to `max_depth`
	VECTOR(struct call_node) nodes;
	struct map children; // from a parent and a function to a node
	VECTOR(struct call_frame) frames;
};

// Takes one thread's events after another's.
void call_tree_add(struct call_tree *tree, const struct event *event);

// Adds a call with no callees inside the innermost open one. The caller numbers `frame`, after the
// placeholders.
void call_tree_add_leaf(struct call_tree *tree, uint32_t frame, bool resumed, uint64_t duration_ns);

// Counts a whole stack once, apart from any open calls. `frames` begins with the outermost, and has
// at most `max_depth`.
void call_tree_add_stack(struct call_tree *tree, const uint32_t *frames, size_t depth,
			 uint64_t weight);

// Visits each stack that has calls or time, callers before their callees, and forgets the sums.
void call_tree_flush(struct call_tree *tree);

void call_tree_deinit(struct call_tree *tree);
