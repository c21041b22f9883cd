// Joins the stacks that `weft export --format folded` would write into one tree.
#include "analysis/counters.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "export/stacks.h"
#include "view/routes/routes.h"

#define ROOT 0

enum {
	KEPT_NODES_MAX = 500000,
	SENT_NODES_MAX = 20000,
	NARROWEST_SHARE = 100000, // one part in so many
};

struct node {
	uint32_t parent, frame;
	uint64_t total, self, calls;
};

struct flame_tree {
	bool of_samples;
	VECTOR(struct node) nodes; // parents first
	struct map children;
	uint64_t unkept_stacks;
};

// Once the tree is full, a stack's time stays in the totals of the callers that it has.
static void add_stack(void *context, const struct stack_sums *stack)
{
	struct flame_tree *tree = context;
	uint64_t weight = tree->of_samples ? stack->calls : stack->self_ns;
	uint32_t node = ROOT;

	tree->nodes.items[ROOT].total += weight;
	for (size_t i = stack->depth; i-- > 0;) {
		uint64_t key = (uint64_t)node << 32 | stack->functions[i];
		uint64_t *child = tree->nodes.count < KEPT_NODES_MAX
					  ? map_insert(&tree->children, key)
					  : map_find(&tree->children, key);

		if (!child) {
			tree->unkept_stacks++;
			return;
		}
		if (!*child) {
			*child = tree->nodes.count;
			VECTOR_PUSH(&tree->nodes, (struct node){ node, stack->functions[i] });
		}
		node = (uint32_t)*child;
		tree->nodes.items[node].total += weight;
	}
	tree->nodes.items[node].self += weight;
	tree->nodes.items[node].calls += tree->of_samples ? 0 : stack->calls;
}

static int compare_falling(const void *left, const void *right)
{
	return compare_numbers(*(const uint64_t *)right, *(const uint64_t *)left);
}

static uint64_t least_sent_total(const struct flame_tree *tree)
{
	uint64_t least = larger(tree->nodes.items[ROOT].total / NARROWEST_SHARE, 1);

	if (tree->nodes.count <= SENT_NODES_MAX)
		return least;

	AUTO_FREE uint64_t *totals = xcalloc(tree->nodes.count, sizeof(*totals));

	for (size_t i = 0; i < tree->nodes.count; i++)
		totals[i] = tree->nodes.items[i].total;
	qsort(totals, tree->nodes.count, sizeof(*totals), compare_falling);
	return larger(least, totals[SENT_NODES_MAX] + 1);
}

static void put_node(struct json *json, const struct node *node, int64_t parent,
		     const struct stack_frames *frames)
{
	json_open(json, NULL, '{');
	json_signed(json, "parent", parent);
	if (node->frame < frames->trace->functions.count) {
		json_function(json, "function", node->frame);
		json_null(json, "label");
	} else {
		json_null(json, "function");
		json_string(json, "label", stack_frames_at(frames, node->frame)->name);
	}
	json_number(json, "total", node->total);
	json_number(json, "self", node->self);
	json_number(json, "calls", node->calls);
	json_close(json, '}');
}

// No node is wider than its parent, so the parent of each that is sent is sent too.
static void put_tree(struct json *json, const struct flame_tree *tree,
		     const struct stack_frames *frames)
{
	AUTO_FREE int64_t *places = xcalloc(tree->nodes.count, sizeof(*places));
	uint64_t least = least_sent_total(tree), sent = 0;

	places[ROOT] = -1;
	json_string(json, "unit", tree->of_samples ? "samples" : "ns");
	json_number(json, "total", tree->nodes.items[ROOT].total);
	json_open(json, "nodes", '[');
	for (size_t i = ROOT + 1; i < tree->nodes.count; i++) {
		const struct node *node = &tree->nodes.items[i];

		if (node->total < least)
			continue;
		put_node(json, node, places[node->parent], frames);
		places[i] = (int64_t)sent++;
	}
	json_close(json, ']');
	json_number(json, "omitted", tree->nodes.count - 1 - sent + tree->unkept_stacks);
}

struct error *read_flame(struct question *question, struct json *json)
{
	struct trace *trace = question->trace;
	struct export_job job = { .trace = trace, .selection = question->selection, .sink.fd = -1 };
	CLEANUP(stack_frames_deinit) struct stack_frames frames = { trace };
	struct flame_tree tree = { trace_has_only_samples(trace) };
	uint32_t counter = 0;

	if (tree.of_samples)
		TRY(counter_choose(trace, NULL, &counter));
	VECTOR_PUSH(&tree.nodes, (struct node){ 0 });
	if (tree.of_samples) {
		job.selection.counter_from_one = counter + 1;
		sample_stacks_visit(&job, add_stack, &tree);
	} else {
		free(stacks_visit(&job, &frames, add_stack, &tree));
	}
	json_open(json, NULL, '{');
	put_tree(json, &tree, &frames);
	json_string(json, "counter", tree.of_samples ? trace->counters.items[counter].name : NULL);
	json_list_functions(json, trace);
	json_close(json, '}');
	VECTOR_DEINIT(&tree.nodes);
	map_deinit(&tree.children);
	return NULL;
}
