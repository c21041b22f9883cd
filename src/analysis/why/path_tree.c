#include "analysis/why/path_tree.h"

enum {
	MOST_EDGES = 1 << 18,
};

void path_tree_deinit(struct path_tree *tree)
{
	VECTOR_FOR_EACH(node, &tree->nodes) {
		free((char *)node->longest_wait.change.waker_name);
		free(node->longest_syscall);
	}
	VECTOR_DEINIT(&tree->nodes);
	map_deinit(&tree->node_of_edge);
}

void path_tree_set_root(struct path_tree *tree, uint32_t function)
{
	if (!tree->nodes.count)
		VECTOR_PUSH(&tree->nodes, (struct path_node){ .parent = NO_NODE });
	tree->nodes.items->step.id = function;
}

static uint64_t edge_key(uint32_t parent, struct path_step step)
{
	return (uint64_t)parent << 41 | (uint64_t)step.is_syscall << 40 | (uint64_t)step.abi << 32 |
	       step.id;
}

static uint32_t find_on_path(const struct path_tree *tree, uint32_t node, struct path_step step)
{
	while (node != NO_NODE && edge_key(0, tree->nodes.items[node].step) != edge_key(0, step))
		node = tree->nodes.items[node].parent;
	return node;
}

uint32_t path_tree_descend(struct path_tree *tree, uint32_t parent, struct path_step step)
{
	const uint64_t *known = map_find(&tree->node_of_edge, edge_key(parent, step));

	if (known)
		return (uint32_t)*known;
	if (tree->node_of_edge.count == MOST_EDGES) {
		tree->overflowed = true;
		return NO_NODE;
	}

	uint32_t node = find_on_path(tree, parent, step);

	if (node == NO_NODE) {
		node = (uint32_t)tree->nodes.count;
		VECTOR_PUSH(&tree->nodes, (struct path_node){ .step = step, .parent = parent });
	}
	*map_insert(&tree->node_of_edge, edge_key(parent, step)) = node;
	return node;
}

uint32_t path_tree_find_child(const struct path_tree *tree, uint32_t parent, struct path_step step)
{
	const uint64_t *known = map_find(&tree->node_of_edge, edge_key(parent, step));

	return known && tree->nodes.items[*known].parent == parent ? (uint32_t)*known : NO_NODE;
}
