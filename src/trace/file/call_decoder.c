#include "trace/file/call_decoder.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// Events are stored a field at a time: compilers clear a whole struct first, which is slow.
static inline void put_call(struct event *event, const struct frame *frame, uint32_t thread,
			    size_t depth, uint64_t time_ns)
{
	event->time_ns = time_ns;
	event->thread = thread;
	event->function = frame->function;
	event->depth = (uint32_t)depth;
	event->earlier_ns = frame->earlier_ns;
	event->in_progress = frame->in_progress;
	event->in_kernel = event->has_place = event->in_syscall = false;
}

static inline void mark_enter(struct event *event, bool resumed)
{
	event->type = EVENT_ENTER;
	event->how = 0;
	event->resumed = resumed;
	event->has_values = false;
	event->duration_ns = 0;
}

static inline void mark_exit(struct event *event, enum exit_how how, uint64_t duration_ns)
{
	event->type = EVENT_EXIT;
	event->how = (uint8_t)how;
	event->resumed = false;
	event->has_values = false;
	event->duration_ns = duration_ns;
}

// Decodes plain entries and exits until anything else comes. State is in locals because a store to
// an event could alias the decoder, and inlining would push them out of their registers.
__attribute__((noinline)) static size_t
decode_plain(struct call_decoder *decoder, uint64_t limit_ns, struct event *events, size_t room)
{
	const uint16_t *ops = decoder->chunk.ops;
	const uint8_t *deltas = decoder->chunk.deltas;
	const uint32_t *long_deltas = decoder->chunk.long_deltas;
	struct frame *top = decoder->stack.frames.items + decoder->stack.frames.count;
	size_t depth = decoder->stack.frames.count, count = 0;
	uint64_t time_ns = decoder->time_ns, stalled_ns = decoder->stack.stalled_ns;
	uint32_t thread = decoder->thread;

	for (struct event *event = events; count < room; count++, event++) {
		uint32_t op = ops[count];
		uint64_t delta_ns = deltas[count];

		if (UNLIKELY(delta_ns == CALL_DELTA_ESCAPE))
			delta_ns = *long_deltas++;
		time_ns += delta_ns;
		if (LIKELY(time_ns < limit_ns) && op >= CALL_OP_FIRST_FUNCTION) {
			struct frame frame = { time_ns - stalled_ns, 0,
					       op - CALL_OP_FIRST_FUNCTION };

			put_call(event, &frame, thread, depth++, time_ns);
			mark_enter(event, false);
			*top++ = frame;
		} else if (LIKELY(time_ns < limit_ns && op <= EXIT_UNFINISHED && depth > 0)) {
			put_call(event, --top, thread, --depth, time_ns);
			mark_exit(event, op, time_ns - stalled_ns - top->start_run_ns);
		} else {
			time_ns -= delta_ns;
			long_deltas -= decoder->chunk.deltas[count] == CALL_DELTA_ESCAPE;
			break;
		}
	}
	decoder->chunk.ops += count;
	decoder->chunk.deltas += count;
	decoder->chunk.long_deltas = long_deltas;
	decoder->stack.frames.count = depth;
	decoder->time_ns = time_ns;
	return count;
}

static struct event enter_event(const struct call_decoder *decoder, size_t level, uint64_t time_ns,
				bool resumed)
{
	struct event event;

	put_call(&event, &decoder->stack.frames.items[level], decoder->thread, level, time_ns);
	mark_enter(&event, resumed);
	return event;
}

static struct event decode_enter(struct call_decoder *decoder, struct operands operands,
				 bool resumed)
{
	struct call_stack *stack = &decoder->stack;
	size_t depth = stack->frames.count++;
	bool in_progress = resumed && operands.ns == 0 && !decoder->predates_in_progress;

	stack->frames.items[depth] =
		(struct frame){ decoder->time_ns - stack->stalled_ns, operands.ns,
				(uint32_t)operands.function, in_progress };
	return enter_event(decoder, depth, decoder->time_ns, resumed);
}

static struct event decode_stall(struct call_decoder *decoder, uint64_t duration_ns,
				 uint64_t limit_ns)
{
	uint64_t left_ns = limit_ns - decoder->time_ns;
	struct event stall = {
		.time_ns = decoder->time_ns,
		.thread = decoder->thread,
		.depth = (uint32_t)decoder->stack.frames.count,
		.type = EVENT_STALL,
		.duration_ns = duration_ns < left_ns ? duration_ns : left_ns,
	};

	decoder->time_ns += duration_ns;
	decoder->stall_end_ns = decoder->time_ns;
	decoder->stack.stalled_ns += duration_ns;
	return stall;
}

// Takes the op at which `decode_plain` stopped, unless it reaches the limit. It may be a rare op,
// or the exit of a hidden call, which is dropped. Any event goes to `*next`, which then advances.
static bool decode_other(struct call_decoder *decoder, uint64_t limit_ns, struct event **next)
{
	struct call_chunk *chunk = &decoder->chunk;
	uint16_t op = *chunk->ops;
	bool is_long = *chunk->deltas == CALL_DELTA_ESCAPE;
	uint64_t time_ns = decoder->time_ns + (is_long ? *chunk->long_deltas : *chunk->deltas);
	struct cursor extras = chunk->extras;
	struct operands operands = { 0 };

	if (is_rare_op(op))
		operands = call_chunk_operands(&extras, op);
	if (op == OP_PAUSE)
		time_ns += operands.ns;
	if (time_ns >= limit_ns)
		return false;
	chunk->ops++;
	chunk->deltas++;
	chunk->long_deltas += is_long;
	chunk->extras = extras;
	decoder->time_ns = time_ns;
	if (op == OP_FAR_ENTER || op == OP_RESUME)
		*(*next)++ = decode_enter(decoder, operands, op == OP_RESUME);
	else if (op == OP_STALL)
		*(*next)++ = decode_stall(decoder, operands.ns, limit_ns);
	return true;
}

static bool at_values(const struct call_chunk *chunk)
{
	return chunk->ops != chunk->ops_end &&
	       (*chunk->ops == OP_VALUES || (*chunk->ops == OP_PLACE && chunk->is_kernel));
}

// `owner` is NULL if the event before was dropped.
static bool decode_values(struct call_decoder *decoder, uint64_t limit_ns, struct event *owner)
{
	const void *attachment = decoder->chunk.extras.next;
	bool has_place = *decoder->chunk.ops == OP_PLACE;
	struct event *no_event = NULL;

	if (!decode_other(decoder, limit_ns, &no_event))
		return false;
	if (owner && owner->type != EVENT_STALL) {
		owner->has_values = true;
		owner->has_place = has_place;
		// Values are a whole attachment, or the start of a place's bytes.
		owner->values = has_place ? values_open(attachment).entries.next : attachment;
	}
	return true;
}

size_t call_decoder_run(struct call_decoder *decoder, uint64_t limit_ns, struct event *events,
			size_t room)
{
	const struct call_chunk *chunk = &decoder->chunk;
	struct event *next = events, *end = events + room;

	VECTOR_RESERVE(&decoder->stack.frames, decoder->stack.frames.count + room);
	while (next < end && chunk->ops != chunk->ops_end) {
		size_t ops_left = (size_t)(chunk->ops_end - chunk->ops);
		size_t wanted = ops_left < (size_t)(end - next) ? ops_left : (size_t)(end - next);
		size_t count = decode_plain(decoder, limit_ns, next, wanted);
		const struct event *before = next;

		next += count;
		if (count < wanted && !at_values(chunk)) {
			before = next;
			if (!decode_other(decoder, limit_ns, &next))
				break;
		}
		if (at_values(chunk) &&
		    !decode_values(decoder, limit_ns, next > before ? next - 1 : NULL))
			break;
	}
	return (size_t)(next - events);
}

// The run clock stands still during a stall.
static uint64_t run_clock(const struct call_decoder *decoder, uint64_t time_ns)
{
	uint64_t running_ns = time_ns > decoder->stall_end_ns ? time_ns : decoder->stall_end_ns;

	return running_ns > decoder->stack.stalled_ns ? running_ns - decoder->stack.stalled_ns : 0;
}

struct event call_decoder_resume(struct call_decoder *decoder, size_t level, uint64_t time_ns)
{
	struct frame *frame = &decoder->stack.frames.items[level];
	uint64_t run_ns = run_clock(decoder, time_ns);

	if (run_ns > frame->start_run_ns)
		frame->earlier_ns += run_ns - frame->start_run_ns;
	frame->start_run_ns = run_ns;
	return enter_event(decoder, level, time_ns, true);
}

struct event call_decoder_abandon(struct call_decoder *decoder, uint64_t time_ns)
{
	size_t depth = --decoder->stack.frames.count;
	const struct frame *frame = &decoder->stack.frames.items[depth];
	struct event event;

	put_call(&event, frame, decoder->thread, depth, time_ns);
	mark_exit(&event, EXIT_UNFINISHED, run_clock(decoder, time_ns) - frame->start_run_ns);
	return event;
}
