// In the tree, each stack hangs from a frame whose number is that of its counter.
#include "export/stacks.h"

enum {
	MOST_FRAMES = 1 + SAMPLE_FRAMES_MAX + PLACEHOLDERS,
};

struct sample_stack_writer {
	struct sink *sink;
	stack_visitor *visit;
	void *context;
};

static void add_event(void *context, const struct event *event)
{
	if (event->type != EVENT_SAMPLE)
		return;

	struct call_tree *tree = context;
	const struct sample *sample = event->sample;
	uint32_t frames[MOST_FRAMES];
	size_t depth = 0;

	frames[depth++] = sample->counter;
	if (sample->truncated)
		frames[depth++] = tree->function_count + PLACEHOLDER_TRUNCATED;
	for (uint32_t i = sample->frame_count; i-- > sample->hidden_frames;)
		frames[depth++] = sample->frames[i].function;
	if (sample->hidden_frames)
		frames[depth++] = tree->function_count + PLACEHOLDER_FILTERED;
	call_tree_add_stack(tree, frames, depth, sample->period);
}

static void put_stack(void *context, const struct stack_sums *rooted)
{
	const struct sample_stack_writer *writer = context;
	struct stack_sums stack = *rooted;

	stack.counter = stack.functions[--stack.depth];
	writer->visit(writer->context, &stack);
	sink_end_record(writer->sink);
}

void sample_stacks_visit(struct export_job *job, stack_visitor *visit, void *context)
{
	struct sample_stack_writer writer = { &job->sink, visit, context };
	CLEANUP(call_tree_deinit)
	struct call_tree tree = {
		.function_count = (uint32_t)job->trace->functions.count,
		.max_depth = MOST_FRAMES,
		.max_nodes = STACKS_MAX_NODES,
		.visit = put_stack,
		.context = &writer,
	};

	job->selection.mark_hidden = true;
	export_visit_events(job, ORDER_BY_THREAD, add_event, &tree);
	call_tree_flush(&tree);
}
