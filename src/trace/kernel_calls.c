#include "trace/kernel_calls.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "trace/call_encoder.h"
#include "trace/kernel_call_threads.h"

struct kernel_stack {
	struct call_encoder *encoder;
	VECTOR(struct open_call) calls;
};

struct kernel_call_thread {
	struct kernel_stack *stack; // or NULL
	struct call_stream_end end; // where the last encoder left off
};

static size_t stack_depth(void *stack)
{
	return ((struct kernel_stack *)stack)->calls.count;
}

static struct open_call stack_call_at(void *stack, size_t level)
{
	return ((struct kernel_stack *)stack)->calls.items[level];
}

static inline struct kernel_stack *find_stack(const struct trace_writer *writer, uint32_t thread)
{
	return thread < writer->kernel_calls.capacity ? writer->kernel_calls.items[thread].stack
						      : NULL;
}

__attribute__((noinline)) static struct kernel_stack *add_stack(struct trace_writer *writer,
								uint32_t thread)
{
	struct kernel_stack *stack = NEW(struct kernel_stack);
	const struct call_stack_view view = { stack, stack_depth, stack_call_at };

	VECTOR_RESERVE(&writer->kernel_calls, (size_t)thread + 1);
	stack->encoder = call_encoder_create_kernel(writer, thread, view,
						    writer->kernel_calls.items[thread].end);
	return writer->kernel_calls.items[thread].stack = stack;
}

// A time beyond the limit is a negative one that wrapped.
static inline uint64_t unwrapped(uint64_t time_ns)
{
	return time_ns > TIME_NS_MAX ? 0 : time_ns;
}

void trace_writer_enter_kernel(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			       uint32_t function, struct kernel_place place,
			       const struct buffer *arguments)
{
	struct kernel_stack *stack = find_stack(writer, thread) ?: add_stack(writer, thread);
	uint64_t start_ns = call_encoder_enter_at(stack->encoder, unwrapped(time_ns), function,
						  place, arguments);

	VECTOR_PUSH(&stack->calls, (struct open_call){ function, start_ns });
}

void trace_writer_exit_kernel(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			      enum exit_how how, const struct buffer *result)
{
	struct kernel_stack *stack = find_stack(writer, thread);

	if (!stack || stack->calls.count == 0)
		return;
	call_encoder_exit_with(stack->encoder, unwrapped(time_ns), how, result);
	stack->calls.count--;
}

static void drop_stack(struct kernel_call_thread *thread)
{
	thread->end = call_encoder_destroy(thread->stack->encoder);
	VECTOR_DEINIT(&thread->stack->calls);
	free(TAKE(thread->stack));
}

void kernel_call_threads_release(struct trace_writer *writer, uint32_t thread)
{
	const struct kernel_stack *stack = find_stack(writer, thread);

	if (stack && stack->calls.count == 0)
		drop_stack(&writer->kernel_calls.items[thread]);
}

void kernel_call_threads_destroy(struct trace_writer *writer)
{
	for (uint32_t thread = 0; thread < writer->kernel_calls.capacity; thread++)
		if (find_stack(writer, thread))
			drop_stack(&writer->kernel_calls.items[thread]);
	VECTOR_DEINIT(&writer->kernel_calls);
}
