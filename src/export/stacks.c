#include "export/stacks.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "syscalls/describe.h"

static const struct trace_function placeholders[PLACEHOLDERS] = {
	[PLACEHOLDER_ELIDED] = { .name = "[elided]", .module = NO_MODULE },
	[PLACEHOLDER_FILTERED] = { .name = "[filtered]", .module = NO_MODULE },
	[PLACEHOLDER_TRUNCATED] = { .name = "[truncated]", .module = NO_MODULE },
};

size_t stack_frames_count(const struct stack_frames *frames)
{
	return frames->trace->functions.count + PLACEHOLDERS + frames->syscalls.count;
}

const struct trace_function *stack_frames_at(const struct stack_frames *frames, size_t frame)
{
	size_t count = frames->trace->functions.count;

	if (frame < count)
		return &frames->trace->functions.items[frame];
	frame -= count;
	return frame < PLACEHOLDERS ? &placeholders[frame]
				    : &frames->syscalls.items[frame - PLACEHOLDERS];
}

void stack_frames_deinit(struct stack_frames *frames)
{
	VECTOR_FOR_EACH(frame, &frames->syscalls)
		free((char *)frame->name);
	VECTOR_DEINIT(&frames->syscalls);
	map_deinit(&frames->syscall_frames);
}

// The prefix keeps viewers from merging it with libc's function of that name.
static uint32_t syscall_frame(struct stack_frames *frames, const struct syscall *call)
{
	uint64_t *frame =
		map_insert(&frames->syscall_frames, (uint64_t)call->abi << 32 | call->number);

	if (!*frame) {
		*frame = stack_frames_count(frames);
		VECTOR_PUSH(&frames->syscalls,
			    (struct trace_function){
				    .name = xasprintf("sys_%s", syscall_name(call).text),
				    .module = NO_MODULE });
	}
	return (uint32_t)*frame;
}

struct stack_writer {
	struct sink *sink;
	stack_visitor *visit;
	void *context;
};

struct stack_reader {
	struct call_tree *tree;
	struct stack_frames *frames;
	// A system call waits for the next call's event, as its caller may end first, as at an
	// exec.
	bool holds_syscall;
	struct event syscall; // with its frame as `function`
	// One that has kernel calls is a frame in the tree, from the first of them on.
	bool is_enclosing;
	struct event enclosing;
	uint64_t enclosed_ns; // when the last of them ended
};

static void release_syscall(struct stack_reader *reader, uint64_t latest_ns)
{
	const struct event *held = &reader->syscall;
	uint64_t room_ns = latest_ns - held->time_ns;

	if (reader->holds_syscall)
		call_tree_add_leaf(reader->tree, held->function, held->resumed,
				   held->duration_ns < room_ns ? held->duration_ns : room_ns);
	reader->holds_syscall = false;
}

static void begin_enclosing(struct stack_reader *reader)
{
	reader->holds_syscall = false;
	reader->is_enclosing = true;
	reader->enclosing = reader->syscall;
	reader->enclosing.type = EVENT_ENTER;
	call_tree_add(reader->tree, &reader->enclosing);
}

static void end_enclosing(struct stack_reader *reader, uint64_t latest_ns)
{
	struct event *call = &reader->enclosing;
	uint64_t end_ns = smaller(call->time_ns + call->duration_ns, latest_ns);

	if (!reader->is_enclosing)
		return;
	reader->is_enclosing = false;
	call->type = EVENT_EXIT;
	call->duration_ns = larger(end_ns, reader->enclosed_ns) - call->time_ns;
	call_tree_add(reader->tree, call);
}

static void end_thread(struct stack_reader *reader)
{
	release_syscall(reader, UINT64_MAX);
	end_enclosing(reader, UINT64_MAX);
}

static void add_event(void *context, const struct event *event)
{
	struct stack_reader *reader = context;

	if (event->thread != reader->syscall.thread)
		end_thread(reader);
	if (event->type != EVENT_ENTER && event->type != EVENT_EXIT &&
	    event->type != EVENT_SYSCALL && event->type != EVENT_HIDDEN)
		return;
	if (event->in_syscall && reader->holds_syscall && !reader->is_enclosing)
		begin_enclosing(reader);
	if (event->type != EVENT_HIDDEN)
		release_syscall(reader, event->time_ns);
	else if (event->in_kernel)
		release_syscall(reader, larger(event->time_ns - event->duration_ns,
					       reader->syscall.time_ns));
	if (event->in_syscall)
		reader->enclosed_ns = event->time_ns;
	else
		end_enclosing(reader, event->time_ns);
	if (event->type != EVENT_SYSCALL) {
		call_tree_add(reader->tree, event);
		return;
	}
	reader->holds_syscall = true;
	reader->syscall = *event;
	reader->syscall.function = syscall_frame(reader->frames, event->syscall);
}

static void put_stack(void *context, const struct stack_sums *stack)
{
	const struct stack_writer *writer = context;

	writer->visit(writer->context, stack);
	sink_end_record(writer->sink);
}

char *stacks_visit(struct export_job *job, struct stack_frames *frames, stack_visitor *visit,
		   void *context)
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
	struct stack_reader reader = { &tree, frames };

	job->selection.mark_hidden = job->selection.nest_in_syscalls = true;
	export_visit_events(job, ORDER_BY_THREAD, add_event, &reader);
	end_thread(&reader);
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
