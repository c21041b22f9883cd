#include "analysis/why/call_path.h"

#include "trace/stream.h"

void call_path_init_to_node(struct call_path *path, const struct path_tree *tree, uint32_t node)
{
	size_t depth = 0;

	*path = (struct call_path){ 0 };
	for (uint32_t i = node; i != NO_NODE; i = tree->nodes.items[i].parent)
		depth++;
	VECTOR_RESERVE(&path->steps, depth);
	path->steps.count = depth;
	for (uint32_t i = node; i != NO_NODE; i = tree->nodes.items[i].parent)
		path->steps.items[--depth] = tree->nodes.items[i].step;
}

// It goes above the kernel's functions.
static void insert_syscall(struct call_path *path, const struct trace *trace,
			   struct path_step syscall)
{
	struct path_step *step = VECTOR_PUSH(&path->steps, syscall);

	for (; step > path->steps.items && trace_function_is_kernel(trace, step[-1].id); step--)
		*step = step[-1];
	*step = syscall;
}

void call_path_init_at(struct call_path *path, struct trace *trace, uint32_t thread,
		       uint64_t time_ns)
{
	AUTO_DESTROY(event_stream)
	struct event_stream *stream = thread_stream_create(
		trace, thread, (struct time_window){ time_ns, time_ns + 1 }, NULL);
	struct path_step syscall = { 0 };
	const struct event *events;

	*path = (struct call_path){ 0 };
	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			if (event->type == EVENT_ENTER)
				VECTOR_PUSH(&path->steps,
					    (struct path_step){ .id = event->function });
			else if (event->type == EVENT_EXIT && event->how != EXIT_UNFINISHED)
				path->steps.count--;
			else if (event->type == EVENT_SYSCALL)
				syscall = syscall_step(event->syscall);
		}
	}
	if (syscall.is_syscall)
		insert_syscall(path, trace, syscall);
}

void call_path_deinit(struct call_path *path)
{
	VECTOR_DEINIT(&path->steps);
}

const char *path_step_name(struct path_step step, const struct trace *trace,
			   struct syscall_name *room)
{
	if (!step.is_syscall)
		return trace->functions.items[step.id].name;
	*room = syscall_name(&(struct syscall){ .number = step.id, .abi = step.abi });
	return room->text;
}

bool call_path_is_in_kernel(const struct call_path *path, const struct trace *trace)
{
	const struct path_step *last = path->steps.count ? VECTOR_LAST(&path->steps) : NULL;

	return last && !last->is_syscall && trace_function_is_kernel(trace, last->id);
}
