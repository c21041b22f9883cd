#include "export/call_tree.h"

#include "analysis/selection.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"

#define ROOT UINT32_MAX

static uint32_t find_child(struct call_tree *tree, uint32_t parent, uint32_t function)
{
	uint64_t *number = map_insert(&tree->children, (uint64_t)parent << 32 | function);

	if (!*number) {
		VECTOR_PUSH(&tree->nodes,
			    (struct call_node){ .parent = parent, .function = function });
		*number = tree->nodes.count;
	}
	return (uint32_t)(*number - 1);
}

// Finds the node for a call that has `depth` of the open frames around it.
static uint32_t find_node(struct call_tree *tree, size_t depth, uint32_t function)
{
	size_t kept = depth < tree->max_depth ? depth : tree->max_depth;
	uint32_t parent = kept ? tree->frames.items[kept - 1].node : ROOT;

	if (depth > kept)
		parent = find_child(tree, parent, tree->function_count + PLACEHOLDER_ELIDED);
	return find_child(tree, parent, function);
}

static void enter_call(struct call_tree *tree, const struct event *event)
{
	uint32_t node = find_node(tree, tree->frames.count, event->function);

	tree->nodes.items[node].calls += !event->resumed;
	tree->elided_entries += tree->frames.count > tree->max_depth;
	VECTOR_PUSH(&tree->frames,
		    (struct call_frame){ .node = node, .function = event->function });
}

// Durations come without stalls, so their differences do too.
static void exit_call(struct call_tree *tree, const struct event *event)
{
	size_t depth = --tree->frames.count;
	struct call_frame frame = tree->frames.items[depth];

	// A flush renews only the frames within the limit, or it would cost the whole stack.
	if (depth >= tree->max_depth)
		frame.node = find_node(tree, depth, frame.function);
	if (event->duration_ns > frame.callees_ns)
		tree->nodes.items[frame.node].self_ns += event->duration_ns - frame.callees_ns;
	if (depth)
		VECTOR_LAST(&tree->frames)->callees_ns += event->duration_ns;
}

// Hidden time gets a frame of its own, so that its caller's self and total time both stay true.
static void hide_callees(struct call_tree *tree, uint64_t duration_ns)
{
	uint32_t node =
		find_node(tree, tree->frames.count, tree->function_count + PLACEHOLDER_FILTERED);

	tree->nodes.items[node].self_ns += duration_ns;
	VECTOR_LAST(&tree->frames)->callees_ns += duration_ns;
}

void call_tree_add(struct call_tree *tree, const struct event *event)
{
	if (tree->nodes.count >= tree->max_nodes)
		call_tree_flush(tree);
	if (event->type == EVENT_ENTER)
		enter_call(tree, event);
	else if (event->type == EVENT_EXIT)
		exit_call(tree, event);
	else if (event->type == EVENT_HIDDEN && tree->frames.count)
		hide_callees(tree, event->duration_ns);
}

void call_tree_add_leaf(struct call_tree *tree, uint32_t frame, bool resumed, uint64_t duration_ns)
{
	struct event event = { .type = EVENT_ENTER, .function = frame, .resumed = resumed };

	call_tree_add(tree, &event);
	call_tree_add(tree, &(struct event){ .type = EVENT_EXIT, .duration_ns = duration_ns });
}

void call_tree_add_stack(struct call_tree *tree, const uint32_t *frames, size_t depth,
			 uint64_t weight)
{
	uint32_t node = ROOT;

	if (tree->nodes.count >= tree->max_nodes)
		call_tree_flush(tree);
	for (size_t i = 0; i < depth; i++)
		node = find_child(tree, node, frames[i]);
	tree->nodes.items[node].calls++;
	tree->nodes.items[node].self_ns = saturated_sum(tree->nodes.items[node].self_ns, weight);
}

static void visit_stacks(const struct call_tree *tree)
{
	AUTO_FREE uint32_t *functions = xcalloc((size_t)tree->max_depth + 2, sizeof(uint32_t));

	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		const struct call_node *nodes = tree->nodes.items;
		struct stack_sums stack = { functions, 0, nodes[i].calls, nodes[i].self_ns };

		if (!stack.calls && !stack.self_ns)
			continue;
		for (uint32_t node = i; node != ROOT; node = nodes[node].parent)
			functions[stack.depth++] = nodes[node].function;
		tree->visit(tree->context, &stack);
	}
}

void call_tree_flush(struct call_tree *tree)
{
	visit_stacks(tree);
	tree->nodes.count = 0;
	map_deinit(&tree->children);
	tree->children = (struct map){ 0 };
	for (size_t depth = 0; depth < tree->frames.count && depth < tree->max_depth; depth++) {
		struct call_frame *frame = &tree->frames.items[depth];

		frame->node = find_node(tree, depth, frame->function);
	}
}

void call_tree_deinit(struct call_tree *tree)
{
	VECTOR_DEINIT(&tree->nodes);
	VECTOR_DEINIT(&tree->frames);
	map_deinit(&tree->children);
}
