// A layout is the root of a treap of the addresses at which the value changes. A change copies the
// nodes on its path. Priorities are random, so that no recording can make a tree deep.
#include "code/layouts.h"

#include <sys/random.h>

struct layout_node {
	uint64_t address;
	uint32_t value; // from `address` to the next node's
	uint32_t priority;
	uint32_t below, above; // indices, of which 0 is no node
};

struct halves {
	uint32_t below, above;
};

// It lasts until the next node is made.
static struct layout_node *node_at(const struct layouts *layouts, uint32_t index)
{
	return &layouts->nodes.items[index];
}

static uint32_t add_node(struct layouts *layouts, struct layout_node node)
{
	VECTOR_PUSH(&layouts->nodes, node);
	return (uint32_t)layouts->nodes.count - 1;
}

static uint32_t add_leaf(struct layouts *layouts, uint64_t address, uint32_t value)
{
	if (!layouts->nodes.count) {
		add_node(layouts, (struct layout_node){ 0 });
		if (getrandom(&layouts->random, sizeof(layouts->random), GRND_NONBLOCK) < 0)
			layouts->random = (uintptr_t)layouts;
	}
	// Knuth's linear congruential generator.
	layouts->random = layouts->random * UINT64_C(6364136223846793005) + 1;
	return add_node(layouts,
			(struct layout_node){ address, value, (uint32_t)(layouts->random >> 32) });
}

static uint32_t with_children(struct layouts *layouts, uint32_t index, uint32_t below,
			      uint32_t above)
{
	struct layout_node node = *node_at(layouts, index);

	if (node.below == below && node.above == above)
		return index;
	node.below = below;
	node.above = above;
	if (index < layouts->kept)
		return add_node(layouts, node);
	*node_at(layouts, index) = node;
	return index;
}

// Into the nodes up to `address`, and those after it.
static struct halves split(struct layouts *layouts, uint32_t tree, uint64_t address)
{
	if (!tree)
		return (struct halves){ 0 };
	struct layout_node node = *node_at(layouts, tree);
	struct halves halves =
		split(layouts, node.address <= address ? node.above : node.below, address);

	if (node.address <= address)
		halves.below = with_children(layouts, tree, node.below, halves.below);
	else
		halves.above = with_children(layouts, tree, halves.above, node.above);
	return halves;
}

static uint32_t join(struct layouts *layouts, uint32_t below, uint32_t above)
{
	if (!below || !above)
		return below ?: above;
	struct layout_node low = *node_at(layouts, below), high = *node_at(layouts, above);

	if (low.priority > high.priority)
		return with_children(layouts, below, low.below, join(layouts, low.above, above));
	return with_children(layouts, above, join(layouts, below, high.below), high.above);
}

uint32_t layouts_assign(struct layouts *layouts, uint32_t layout, struct layout_run run)
{
	uint32_t after = layouts_find(layouts, layout, run.end).value;
	struct halves halves = split(layouts, layout, run.end);
	uint32_t below = run.start ? split(layouts, halves.below, run.start - 1).below : 0;

	below = join(layouts, below, add_leaf(layouts, run.start, run.value));
	below = join(layouts, below, add_leaf(layouts, run.end, after));
	return join(layouts, below, halves.above);
}

void layouts_keep(struct layouts *layouts)
{
	layouts->kept = layouts->nodes.count;
}

struct layout_run layouts_find(const struct layouts *layouts, uint32_t layout, uint64_t address)
{
	struct layout_run run = { 0, UINT64_MAX };

	while (layout) {
		const struct layout_node *node = node_at(layouts, layout);

		if (node->address <= address) {
			run.start = node->address;
			run.value = node->value;
			layout = node->above;
		} else {
			run.end = node->address;
			layout = node->below;
		}
	}
	return run;
}

uint32_t layouts_move(struct layouts_move *move, uint32_t layout)
{
	if (!layout || move->moved[layout])
		return layout ? move->moved[layout] : 0;
	struct layout_node node = *node_at(move->from, layout);

	if (!move->to.nodes.count)
		add_node(&move->to, (struct layout_node){ 0 });
	move->to.random = move->from->random;
	node.value = node.value ? move->new_value(move, node.value) : 0;
	node.below = layouts_move(move, node.below);
	node.above = layouts_move(move, node.above);
	return move->moved[layout] = add_node(&move->to, node);
}

void layouts_deinit(struct layouts *layouts)
{
	VECTOR_DEINIT(&layouts->nodes);
}
