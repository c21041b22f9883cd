#include "trace/write/kernel_calls.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "trace/write/call_encoder_state.h"
#include "trace/write/kernel_call_threads.h"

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

static struct kernel_stack *add_stack(struct trace_writer *writer, uint32_t thread)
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

static inline bool is_routine(const struct call_encoder *encoder, uint64_t time_ns)
{
	return encoder->routine_room && time_ns - encoder->time_ns <= UINT32_MAX;
}

// Puts an event, and an attachment unless `size` is 0. Returns where the attachment's bytes go.
// Bytes are stored last, as a compiler must assume that they change any field.
static inline uint8_t *put_routine(struct call_encoder *encoder, uint64_t time_ns, uint16_t op,
				   uint16_t attachment, size_t size)
{
	uint8_t *extras = encoder->extras.bytes + encoder->extras.size;
	uint16_t *ops = encoder->ops + encoder->op_count;
	uint8_t *deltas = encoder->deltas + encoder->op_count;
	uint32_t delta_ns = (uint32_t)(time_ns - encoder->time_ns);

	encoder->routine_room--;
	encoder->time_ns = time_ns;
	encoder->op_count += size ? 2 : 1;
	if (size) {
		encoder->non_events++;
		encoder->extras.size += 1 + size;
	}
	if (delta_ns >= CALL_DELTA_ESCAPE) {
		encoder->long_deltas[encoder->long_count++] = delta_ns;
		delta_ns = CALL_DELTA_ESCAPE;
	}
	ops[0] = op;
	ops[1] = attachment;
	memcpy(deltas, &(uint16_t){ (uint16_t)delta_ns }, sizeof(uint16_t));
	*extras = (uint8_t)size;
	return extras + 1;
}

__attribute__((noinline)) static void enter_any(struct trace_writer *writer, uint32_t thread,
						uint64_t time_ns, uint32_t function,
						struct kernel_place place,
						const struct buffer *arguments)
{
	struct kernel_stack *stack = find_stack(writer, thread) ?: add_stack(writer, thread);

	call_encoder_enter_at(stack->encoder, unwrapped(time_ns), function, place, arguments);
	VECTOR_PUSH(&stack->calls, (struct open_call){ function, stack->encoder->time_ns });
}

void trace_writer_enter_kernel(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			       uint32_t function, struct kernel_place place,
			       const struct buffer *arguments)
{
	struct kernel_stack *stack = find_stack(writer, thread);

	if (!stack || arguments->size || function >= CALL_DIRECT_FUNCTIONS ||
	    stack->calls.count == stack->calls.capacity || !is_routine(stack->encoder, time_ns)) {
		enter_any(writer, thread, time_ns, function, place, arguments);
		return;
	}

	struct open_call *call = &stack->calls.items[stack->calls.count++];

	call->function = function;
	call->start_ns = time_ns;

	uint8_t *bytes =
		put_routine(stack->encoder, time_ns, (uint16_t)(CALL_OP_FIRST_FUNCTION + function),
			    OP_PLACE, ROUTINE_ATTACHMENT_SIZE);

	*bytes = 0; // the size of the values
	memcpy(bytes + 1, &place.ip, sizeof(place.ip));
	memcpy(bytes + 1 + sizeof(place.ip), &place.parent_ip, sizeof(place.parent_ip));
}

__attribute__((noinline)) static void exit_any(struct kernel_stack *stack, uint64_t time_ns,
					       enum exit_how how, const struct buffer *result)
{
	call_encoder_exit_with(stack->encoder, unwrapped(time_ns), how, result);
	stack->calls.count--;
}

void trace_writer_exit_kernel(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			      enum exit_how how, const struct buffer *result)
{
	// Copying more than any number takes is cheaper than copying a varying size.
	enum {
		COPIED = 16,
	};
	struct kernel_stack *stack = find_stack(writer, thread);
	size_t size = result->size;

	if (!stack || stack->calls.count == 0)
		return;
	if (!is_routine(stack->encoder, time_ns) ||
	    (size && (size > COPIED || result->capacity < COPIED))) {
		exit_any(stack, time_ns, how, result);
		return;
	}
	stack->calls.count--;
	if (size)
		memcpy(put_routine(stack->encoder, time_ns, (uint16_t)how, OP_VALUES, size),
		       result->bytes, COPIED);
	else
		put_routine(stack->encoder, time_ns, (uint16_t)how, OP_VALUES, 0);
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
