// Joins the stacks that `weft export --format folded` would write into one tree.
#include "export/flame.h"
#include "analysis/counters.h"
#include "export/stacks.h"
#include "view/routes/routes.h"

enum {
	KEPT_NODES_MAX = 500000,
	SENT_NODES_MAX = 20000,
	NARROWEST_SHARE = 100000, // one part in so many
};

struct flame_tree {
	bool of_samples;
	struct flame flame;
	VECTOR(uint32_t) stack;
};

static void add_stack(void *context, const struct stack_sums *stack)
{
	struct flame_tree *tree = context;

	tree->stack.count = 0;
	for (size_t i = stack->depth; i-- > 0;)
		VECTOR_PUSH(&tree->stack, stack->functions[i]);
	flame_add(&tree->flame, tree->stack.items, stack->depth,
		  tree->of_samples ? stack->calls : stack->self_ns,
		  tree->of_samples ? 0 : stack->calls);
}

static void put_node(struct json *json, const struct flame_frame *node,
		     const struct stack_frames *frames)
{
	json_open(json, NULL, '{');
	json_signed(json, "parent", (int64_t)node->parent - 1); // The root is not sent.
	if (node->label < frames->trace->functions.count) {
		json_function(json, "function", node->label);
		json_null(json, "label");
	} else {
		json_null(json, "function");
		json_string(json, "label", stack_frames_at(frames, node->label)->name);
	}
	json_number(json, "total", node->total);
	json_number(json, "self", node->self);
	json_number(json, "calls", node->calls);
	json_close(json, '}');
}

static void put_tree(struct json *json, struct flame_tree *tree, const struct stack_frames *frames)
{
	struct flame *flame = &tree->flame;
	uint64_t total = flame->frames.items[0].total;

	flame_keep_widest(flame, total / NARROWEST_SHARE, SENT_NODES_MAX);
	json_string(json, "unit", tree->of_samples ? "samples" : "ns");
	json_number(json, "total", total);
	json_open(json, "nodes", '[');
	for (size_t i = 1; i < flame->frames.count; i++)
		put_node(json, &flame->frames.items[i], frames);
	json_close(json, ']');
	json_number(json, "omitted", flame->dropped);
	json_number(json, "uncertainty", flame->uncertainty);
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
	flame_init(&tree.flame, KEPT_NODES_MAX);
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
	flame_deinit(&tree.flame);
	VECTOR_DEINIT(&tree.stack);
	return NULL;
}
