#include "trace/file/call_chunk.h"

#include "base/memory.h"
#include "trace/file/thread_table.h"

// Loops of a fixed length get vectorised at -O2.
enum {
	BLOCK = 128,
};

// What the columns add up to, for comparison with the header.
struct census {
	uint64_t elapsed_ns, stalled_ns;
	uint64_t functions; // the highest number, plus one
	uint32_t resumes, stalls, non_events;
	bool has_places;
	int32_t depth, deepest; // the latter may be a block too high
	int32_t signs;          // of every depth on the way
	struct value_totals values;
};

static struct error *read_operands(struct cursor *extras, uint16_t op, struct operands *operands)
{
	*operands = (struct operands){ 0 };
	if (op >= OP_FIRST_ATTACHMENT) {
		TRY(cursor_uleb(extras, &operands->size));
		return cursor_skip(extras, operands->size);
	}
	if (op == OP_FAR_ENTER || op == OP_RESUME)
		TRY(cursor_uleb_at_most(extras, CATALOG_ENTRIES_MAX, &operands->function));
	return op == OP_FAR_ENTER ? NULL : cursor_uleb_at_most(extras, TIME_NS_MAX, &operands->ns);
}

struct operands call_chunk_operands(struct cursor *extras, uint16_t op)
{
	struct operands operands;

	error_free(read_operands(extras, op, &operands));
	return operands;
}

static void count_enter(struct census *census, uint64_t function)
{
	census->depth++;
	if (function >= census->functions)
		census->functions = function + 1;
}

static struct error *check_place(struct cursor in, struct value_totals *totals)
{
	const uint8_t *entries;
	uint64_t size;

	TRY(cursor_uleb(&in, &size));
	TRY(cursor_bytes(&in, size, &entries));
	TRY(cursor_skip(&in, sizeof(struct kernel_place)));
	return values_check(cursor_over(entries, size, "values"), totals);
}

static struct error *count_rare_op(struct cursor *extras, uint16_t op, struct census *census)
{
	struct operands operands;

	TRY(read_operands(extras, op, &operands));
	if (op == OP_VALUES)
		TRY(values_check(cursor_over(extras->next - operands.size, operands.size, "values"),
				 &census->values));
	if (op == OP_PLACE && census->has_places)
		TRY(check_place(cursor_over(extras->next - operands.size, operands.size, "a place"),
				&census->values));
	census->resumes += op == OP_RESUME;
	census->stalls += op == OP_STALL;
	census->non_events += op >= OP_PAUSE;
	if (op <= OP_RESUME)
		count_enter(census, operands.function);
	if (op == OP_STALL)
		census->stalled_ns += operands.ns;
	if (op >= OP_STALL)
		census->elapsed_ns += operands.ns;
	return census->elapsed_ns > TIME_NS_MAX ? error_new("its times overflow") : NULL;
}

// The quick way through BLOCK ops. It counts nothing and returns false if one of them is rare.
static bool count_plain_block(const uint16_t *ops, uint32_t functions, struct census *census)
{
	uint16_t last_op = functions < CALL_DIRECT_FUNCTIONS
				   ? (uint16_t)(CALL_OP_FIRST_FUNCTION + functions - 1)
				   : UINT16_MAX;
	uint16_t odd = 0;
	int8_t steps[BLOCK];

	for (size_t i = 0; i < BLOCK; i++) {
		odd |= is_rare_op(ops[i]) | (ops[i] > last_op);
		steps[i] = ops[i] >= CALL_OP_FIRST_FUNCTION ? 1 : -1;
	}
	if (odd)
		return false;

	int32_t depth = census->depth, signs = 0;

#pragma GCC unroll 8
	for (size_t i = 0; i < BLOCK; i++)
		signs |= depth += steps[i];
	census->depth = depth;
	census->signs |= signs;
	return true;
}

static struct error *count_any_ops(const uint16_t *ops, size_t count, struct cursor *extras,
				   struct census *census)
{
	for (size_t i = 0; i < count; i++) {
		if (is_rare_op(ops[i])) {
			TRY(count_rare_op(extras, ops[i], census));
		} else if (ops[i] >= CALL_OP_FIRST_FUNCTION) {
			count_enter(census, ops[i] - CALL_OP_FIRST_FUNCTION);
		} else {
			census->depth--;
			census->signs |= census->depth;
		}
	}
	return NULL;
}

static struct error *check_ops(const struct call_chunk *calls, struct census *census)
{
	const struct chunk_header *header = calls->header;
	struct cursor extras = calls->extras;

	census->depth = (int32_t)header->depth_before;
	for (size_t done = 0, left = (size_t)(calls->ops_end - calls->ops); left > 0;) {
		size_t count = left < BLOCK ? left : BLOCK;

		if (census->depth + (int32_t)count > census->deepest)
			census->deepest = census->depth + (int32_t)count;
		if (count < BLOCK ||
		    !count_plain_block(calls->ops + done, header->functions, census))
			TRY(count_any_ops(calls->ops + done, count, &extras, census));
		done += count;
		left -= count;
	}
	if (census->signs < 0 || census->depth != (int32_t)header->depth_after)
		return error_new("its exits do not match its entries");
	if (census->functions > header->functions)
		return error_new("it calls a function that does not exist");
	return cursor_left(&extras) ? error_new("it has operands left over") : NULL;
}

// Returns the sum of the deltas' bytes, and counts the escapes among them.
static uint64_t sum_deltas(const uint8_t *deltas, size_t count, size_t *escapes)
{
	uint64_t sum = 0;
	size_t done = 0;

	for (; done + BLOCK <= count; done += BLOCK) {
		uint16_t block_sum = 0;
		uint8_t block_escapes = 0;

		for (size_t i = 0; i < BLOCK; i++) {
			block_sum += deltas[done + i];
			block_escapes += deltas[done + i] == CALL_DELTA_ESCAPE;
		}
		sum += block_sum;
		*escapes += block_escapes;
	}
	for (; done < count; done++) {
		sum += deltas[done];
		*escapes += deltas[done] == CALL_DELTA_ESCAPE;
	}
	return sum;
}

// Accounts for the columns, and for a stack that never shrinks.
static struct error *charge(struct call_chunk *calls, size_t size, uint32_t depth)
{
	struct trace_storage *storage = calls->trace->storage;
	uint32_t deepest = depth > calls->deepest ? depth : calls->deepest;
	uint64_t others = storage->stream_memory - calls->charged;
	uint64_t wanted = size + (uint64_t)deepest * sizeof(struct frame);

	if (others + wanted > STREAM_MEMORY_MAX)
		return error_new("reading it beside the other threads would take over 1 GiB");
	storage->stream_memory = others + wanted;
	calls->charged = wanted;
	calls->deepest = deepest;
	return NULL;
}

static struct error *check_columns(struct call_chunk *calls, size_t long_count)
{
	const struct chunk_header *header = calls->header;
	size_t op_count = (size_t)(calls->ops_end - calls->ops), escapes = 0;
	struct census census = { .elapsed_ns = sum_deltas(calls->deltas, op_count, &escapes),
				 .has_places = calls->is_kernel };

	if (escapes != long_count)
		return error_new("its long deltas do not match");
	for (size_t i = 0; i < long_count; i++)
		census.elapsed_ns += (uint64_t)calls->long_deltas[i] - CALL_DELTA_ESCAPE;
	TRY(check_ops(calls, &census));

	// Entries and exits add up to the events that are no stalls, and differ by the new depth.
	uint32_t events = (uint32_t)op_count - census.non_events;
	uint32_t enters = (events - census.stalls + header->depth_after - header->depth_before) / 2;

	if (events != header->count || enters - census.resumes != header->calls ||
	    census.stalls != header->stalls || census.stalled_ns != header->stalled_ns ||
	    census.elapsed_ns != header->last_ns - header->first_ns)
		return error_new("its events do not match its header");
	calls->values = census.values;
	return charge(calls, calls->capacity, (uint32_t)census.deepest);
}

// What follows the listed frames says which of them are in progress.
static struct error *read_in_progress(struct cursor *in, uint32_t listed, struct call_stack *stack,
				      struct listed_calls *list)
{
	uint64_t count = 0, place;

	if (cursor_left(in))
		TRY(cursor_uleb_at_most(in, listed, &count));
	for (; count > 0; count--) {
		TRY(cursor_uleb_at_most(in, listed - 1, &place));
		if (stack)
			stack->frames.items[stack->frames.count - listed + place].in_progress =
				true;
		if (list)
			list->calls.items[place].has_start = false;
	}
	return NULL;
}

// Appends the listed frames to `stack` and to `list`, either of which may be NULL.
static struct error *read_stack(const struct chunk_header *header, struct cursor in,
				struct call_stack *stack, struct listed_calls *list)
{
	uint64_t total_stalled_ns = 0, start_ns = 0, stalled_ns = 0;

	if (header->depth_before > 0)
		TRY(cursor_uleb_at_most(&in, header->first_ns, &total_stalled_ns));
	for (uint32_t level = header->kept; level < header->depth_before; level++) {
		uint64_t function, later_ns, more_stalled_ns, earlier_ns;

		TRY(cursor_uleb(&in, &function));
		TRY(cursor_uleb_at_most(&in, header->first_ns - start_ns, &later_ns));
		TRY(cursor_uleb_at_most(&in, later_ns, &more_stalled_ns));
		TRY(cursor_uleb_at_most(&in, TIME_NS_MAX, &earlier_ns));
		if (function >= header->functions)
			return error_new("its stack has a function that does not exist");
		start_ns += later_ns;
		stalled_ns += more_stalled_ns;
		if (stack)
			VECTOR_PUSH(&stack->frames,
				    (struct frame){ start_ns - stalled_ns, earlier_ns,
						    (uint32_t)function });
		if (list)
			VECTOR_PUSH(&list->calls, (struct open_call){ (uint32_t)function, start_ns,
								      earlier_ns, true });
	}
	if (stack)
		stack->stalled_ns = total_stalled_ns;
	return read_in_progress(&in, header->depth_before - header->kept, stack, list);
}

struct error *call_chunk_list_stack(const struct chunk_header *header, struct cursor section,
				    struct listed_calls *list)
{
	list->calls.count = 0;
	return read_stack(header, section, NULL, list);
}

void call_chunk_open_stack(const struct call_chunk *calls, struct call_stack *stack)
{
	size_t kept = calls->header->kept;

	if (kept < stack->hidden || kept > stack->hidden + stack->frames.count)
		stack->hidden = kept;
	stack->frames.count = kept - stack->hidden;
	error_free(read_stack(calls->header, calls->stack, stack, NULL));
}

static struct error *reserve(struct call_chunk *calls, size_t size)
{
	TRY(charge(calls, size, 0));
	if (size > calls->capacity || size < calls->capacity / 4) {
		free(calls->memory);
		calls->memory = xmalloc(size);
		calls->capacity = size;
	}
	return NULL;
}

static struct error *unpack(struct call_chunk *calls, const struct section *by_tag)
{
	// The widest items come first, so that each column is aligned.
	static const enum section_tag order[] = { SECTION_LONG_DELTAS, SECTION_OPS, SECTION_DELTAS,
						  SECTION_EXTRAS, SECTION_STACK };
	const void *starts[SECTION_TAGS];
	size_t size = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(order); i++)
		size += by_tag[order[i]].size;
	TRY(reserve(calls, size));

	uint8_t *next = calls->memory;

	for (size_t i = 0; i < ARRAY_LENGTH(order); i++) {
		TRY(section_unpack(&by_tag[order[i]], calls->trace->storage->decompressor, next));
		starts[order[i]] = next;
		next += by_tag[order[i]].size;
	}
	calls->long_deltas = starts[SECTION_LONG_DELTAS];
	calls->ops = starts[SECTION_OPS];
	calls->ops_end = starts[SECTION_DELTAS];
	calls->deltas = starts[SECTION_DELTAS];
	calls->extras =
		cursor_over(starts[SECTION_EXTRAS], by_tag[SECTION_EXTRAS].size, "operands");
	calls->stack = cursor_over(starts[SECTION_STACK], by_tag[SECTION_STACK].size, "its stack");
	return NULL;
}

static struct error *load(struct call_chunk *calls, const struct chunk *chunk)
{
	struct sections sections;

	TRY(trace_read_chunk(calls->trace, chunk, &sections));

	size_t op_count = sections.by_tag[SECTION_DELTAS].size;
	size_t long_size = sections.by_tag[SECTION_LONG_DELTAS].size;

	if (op_count == 0 || op_count > CHUNK_OPS_MAX ||
	    sections.by_tag[SECTION_OPS].size != op_count * sizeof(uint16_t) ||
	    long_size % sizeof(uint32_t) != 0 || long_size > op_count * sizeof(uint32_t))
		return error_new("its columns do not match in length");
	calls->header = &chunk->header;
	calls->summary = sections.by_tag[SECTION_SUMMARY];
	calls->is_kernel = chunk->header.kind == CHUNK_KERNEL_CALLS;
	TRY(unpack(calls, sections.by_tag));
	TRY(check_columns(calls, long_size / sizeof(uint32_t)));
	return read_stack(calls->header, calls->stack, NULL, NULL);
}

bool call_chunk_load(struct call_chunk *calls, struct chunk *chunk)
{
	struct error *flaw = load(calls, chunk);

	if (!flaw)
		return true;
	chunk_condemn(calls->trace, chunk, flaw);
	return false;
}

void call_chunk_deinit(struct call_chunk *calls)
{
	calls->trace->storage->stream_memory -= calls->charged;
	free(calls->memory);
	*calls = (struct call_chunk){ .trace = calls->trace };
}
