#include "export/stacks.h"

#include "base/memory.h"
#include "base/units.h"

#define STACKS_MAX_NODES 500000 // about 60 MB

static const struct trace_function placeholders[PLACEHOLDERS] = {
	[PLACEHOLDER_ELIDED] = { .name = "[elided]", .module = NO_MODULE },
	[PLACEHOLDER_FILTERED] = { .name = "[filtered]", .module = NO_MODULE },
};

size_t stacks_frame_count(const struct trace *trace)
{
	return trace->functions.count + PLACEHOLDERS;
}

const struct trace_function *stacks_frame(const struct trace *trace, size_t frame)
{
	size_t count = trace->functions.count;

	return frame < count ? &trace->functions.items[frame] : &placeholders[frame - count];
}

struct stack_writer {
	struct sink *sink;
	stack_visitor *visit;
	void *context;
};

static void add_event(void *tree, const struct event *event)
{
	call_tree_add(tree, event);
}

static void put_stack(void *context, const struct stack_sums *stack)
{
	const struct stack_writer *writer = context;

	writer->visit(writer->context, stack);
	sink_end_record(writer->sink);
}

char *stacks_visit(struct export_job *job, stack_visitor *visit, void *context)
{
	struct stack_writer writer = { &job->sink, visit, context };
	CLEANUP(call_tree_deinit)
	struct call_tree tree = {
		.function_count = (uint32_t)job->trace->functions.count,
		.max_depth = STACKS_MAX_DEPTH,
		.max_nodes = STACKS_MAX_NODES,
		.visit = put_stack,
		.context = &writer,
	};

	job->selection.mark_hidden = true;
	export_visit_events(job, ORDER_BY_THREAD, add_event, &tree);
	call_tree_flush(&tree);
	if (!tree.elided_entries)
		return NULL;

	char *remark = xasprintf("a stack keeps its first %d callers, and %s stands for the rest; "
				 "calls affected: %s",
				 STACKS_MAX_DEPTH, placeholders[PLACEHOLDER_ELIDED].name,
				 format_count(tree.elided_entries).text);
	notice("%s", remark);
	return remark;
}
