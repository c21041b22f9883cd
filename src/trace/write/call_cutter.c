#include "trace/write/call_cutter.h"

#include "base/numbers.h"
#include "trace/file/call_chunk.h"

enum {
	FULL_OPS = CHUNK_OPS_MAX / 2,
};

// One thread's turn with the shared chunk.
struct turn {
	struct call_cutter *cutter;
	struct call_cut *cut;
	uint32_t thread;
};

static void list_stack(const struct turn *turn)
{
	const struct call_cutter *cutter = turn->cutter;
	struct buffer *stack = &turn->cut->stack;
	struct cut_frame outer = { 0 };
	uint32_t in_progress = 0;

	if (cutter->depth > 0)
		buffer_put_uleb(stack, cutter->stalled_ns);
	for (uint32_t level = 0; level < cutter->depth; level++) {
		struct cut_frame frame = cutter->frames.items[level];

		buffer_put_uleb(stack, frame.function);
		buffer_put_uleb(stack, frame.start_ns - outer.start_ns);
		buffer_put_uleb(stack, frame.stalled_ns - outer.stalled_ns);
		buffer_put_uleb(stack, frame.earlier_ns);
		in_progress += frame.in_progress;
		outer = frame;
	}
	if (in_progress)
		buffer_put_uleb(stack, in_progress);
	for (uint32_t level = 0; in_progress && level < cutter->depth; level++)
		if (cutter->frames.items[level].in_progress)
			buffer_put_uleb(stack, level);
}

static void load_stack(struct call_cutter *cutter, struct cursor in, uint32_t depth)
{
	struct cut_frame frame = { 0 };

	cutter->frames.count = 0;
	if (depth > 0)
		cutter->stalled_ns = held_number(&in);
	while (cutter->frames.count < depth) {
		frame.function = held_number(&in);
		frame.start_ns += held_number(&in);
		frame.stalled_ns += held_number(&in);
		frame.earlier_ns = held_number(&in);
		VECTOR_PUSH(&cutter->frames, frame);
	}
	for (uint64_t count = cursor_left(&in) ? held_number(&in) : 0; count > 0; count--) {
		uint64_t level = held_number(&in);

		if (level < depth)
			cutter->frames.items[level].in_progress = true;
	}
}

static void put_column(struct call_cut *cut, enum section_tag tag, struct buffer *column)
{
	chunk_output_section(cut->output, tag, column->bytes, column->size);
	column->size = 0;
}

static void put_summary(struct call_cut *cut)
{
	const uint16_t *ops = (const void *)cut->ops.bytes;

	chunk_output_summary(
		cut->output,
		&(struct call_chunk){
			.header = &cut->header,
			.ops = ops,
			.ops_end = ops + cut->deltas.size,
			.deltas = cut->deltas.bytes,
			.long_deltas = (const void *)cut->long_deltas.bytes,
			.extras = cursor_over(cut->extras.bytes, cut->extras.size, "extras"),
		});
}

static void write_chunk(const struct turn *turn)
{
	struct call_cut *cut = turn->cut;
	struct call_cutter *cutter = turn->cutter;

	if (cut->deltas.size == 0)
		return;
	cut->header.last_ns = cutter->time_ns;
	cut->header.depth_after = cutter->depth;
	cut->header.functions = cutter->functions;
	chunk_output_begin(cut->output);
	put_column(cut, SECTION_STACK, &cut->stack);
	put_summary(cut);
	put_column(cut, SECTION_OPS, &cut->ops);
	put_column(cut, SECTION_DELTAS, &cut->deltas);
	put_column(cut, SECTION_LONG_DELTAS, &cut->long_deltas);
	put_column(cut, SECTION_EXTRAS, &cut->extras);
	chunk_output_end(cut->output, cut->header);
	cutter->position += cut->header.count;
}

static void put_op(struct call_cut *cut, uint16_t op, uint64_t delta_ns)
{
	if (delta_ns >= CALL_DELTA_ESCAPE)
		buffer_put_u32(&cut->long_deltas, (uint32_t)delta_ns);
	buffer_put_u16(&cut->ops, op);
	buffer_put_u8(&cut->deltas, (uint8_t)smaller(delta_ns, CALL_DELTA_ESCAPE));
}

// Comes before the cutter changes to match the event. A long pause starts a chunk, and needs no op.
static void put_event(const struct turn *turn, uint16_t op, uint64_t time_ns)
{
	struct call_cut *cut = turn->cut;
	struct call_cutter *cutter = turn->cutter;

	if (cut->deltas.size >= FULL_OPS || time_ns - cutter->time_ns > UINT32_MAX)
		write_chunk(turn);
	if (cut->deltas.size == 0) {
		cut->header = (struct chunk_header){ .kind = cutter->kind,
						     .thread = turn->thread,
						     .position = cutter->position,
						     .first_ns = time_ns,
						     .depth_before = cutter->depth };
		cutter->time_ns = time_ns;
		list_stack(turn);
	}
	put_op(cut, op, time_ns - cutter->time_ns);
	cut->header.count++;
	cutter->time_ns = time_ns;
}

static void put_resume(const struct turn *turn, struct cut_frame frame, uint64_t time_ns)
{
	put_event(turn, OP_RESUME, time_ns);
	buffer_put_uleb(&turn->cut->extras, frame.function);
	buffer_put_uleb(&turn->cut->extras, frame.earlier_ns);
}

// An earlier time of 0 is how the format says that the start is unknown.
static void resume_at(struct cut_frame *frame, uint64_t time_ns, uint64_t stalled_ns)
{
	uint64_t run_ns = time_ns - frame->start_ns - (stalled_ns - frame->stalled_ns);

	frame->earlier_ns = frame->in_progress ? 0 : larger(frame->earlier_ns + run_ns, 1);
	frame->start_ns = time_ns;
	frame->stalled_ns = stalled_ns;
}

static void begin(const struct turn *turn)
{
	struct call_cutter *cutter = turn->cutter;

	if (cutter->has_begun)
		return;
	cutter->has_begun = true;
	cutter->time_ns = turn->cut->from_ns;
	VECTOR_FOR_EACH(frame, &cutter->frames) {
		resume_at(frame, cutter->time_ns, cutter->stalled_ns);
		put_resume(turn, *frame, cutter->time_ns);
		cutter->depth++;
	}
}

static void cut_stall(const struct turn *turn, uint64_t time_ns, uint64_t duration_ns)
{
	struct call_cut *cut = turn->cut;
	struct call_cutter *cutter = turn->cutter;
	uint64_t end_ns = smaller(time_ns + duration_ns, cut->to_ns);
	uint64_t start_ns = smaller(larger(time_ns, cut->from_ns), end_ns);

	cutter->stalled_ns += start_ns - time_ns;
	if (time_ns < cut->from_ns && time_ns + duration_ns <= cut->from_ns)
		return;
	begin(turn);
	put_event(turn, OP_STALL, start_ns);
	buffer_put_uleb(&cut->extras, end_ns - start_ns);
	cut->header.stalls++;
	cut->header.stalled_ns += end_ns - start_ns;
	cutter->stalled_ns += end_ns - start_ns;
	cutter->time_ns = end_ns;
}

static void cut_call(const struct turn *turn, uint16_t op, struct operands operands,
		     uint64_t time_ns)
{
	struct call_cutter *cutter = turn->cutter;
	bool is_exit = op <= EXIT_UNFINISHED;
	const struct cut_frame frame = { op >= CALL_OP_FIRST_FUNCTION
						 ? (uint64_t)op - CALL_OP_FIRST_FUNCTION
						 : operands.function,
					 time_ns, operands.ns, cutter->stalled_ns,
					 op == OP_RESUME && operands.ns == 0 };

	if (time_ns >= turn->cut->from_ns) {
		begin(turn);
		if (op == OP_RESUME)
			put_resume(turn, frame, time_ns);
		else
			put_event(turn, op, time_ns);
		if (op == OP_FAR_ENTER)
			buffer_put_uleb(&turn->cut->extras, frame.function);
		turn->cut->header.calls += !is_exit && op != OP_RESUME;
		cutter->depth += is_exit ? -1 : 1;
	}
	if (is_exit)
		cutter->frames.count--;
	else
		VECTOR_PUSH(&cutter->frames, frame);
}

static void cut_events(const struct turn *turn, const struct sections *sections, uint64_t time_ns)
{
	struct call_cut *cut = turn->cut;
	const uint16_t *ops =
		(const void *)held_chunk_column(cut->unpacker, sections, SECTION_OPS).start;
	const uint32_t *long_deltas =
		(const void *)held_chunk_column(cut->unpacker, sections, SECTION_LONG_DELTAS).start;
	struct cursor deltas = held_chunk_column(cut->unpacker, sections, SECTION_DELTAS);
	struct cursor extras = held_chunk_column(cut->unpacker, sections, SECTION_EXTRAS);

	for (size_t i = 0; i < cursor_left(&deltas) && !turn->cutter->has_ended; i++) {
		const uint8_t *stored = extras.next;
		uint16_t op = ops[i];
		struct operands operands =
			is_rare_op(op) ? call_chunk_operands(&extras, op) : (struct operands){ 0 };

		time_ns += deltas.start[i] == CALL_DELTA_ESCAPE ? *long_deltas++ : deltas.start[i];
		if (time_ns > cut->to_ns) {
			turn->cutter->has_ended = true;
		} else if (op == OP_STALL) {
			cut_stall(turn, time_ns, operands.ns);
		} else if (op < OP_STALL || op >= CALL_OP_FIRST_FUNCTION) {
			cut_call(turn, op, operands, time_ns);
		} else if (op != OP_PAUSE && time_ns >= cut->from_ns) {
			put_op(cut, op, 0);
			buffer_put(&cut->extras, stored, (size_t)(extras.next - stored));
		}
		if (op == OP_STALL || op == OP_PAUSE)
			time_ns += operands.ns;
	}
	turn->cutter->has_ended |= time_ns > cut->to_ns;
	write_chunk(turn);
}

static void copy_chunk(const struct turn *turn, struct chunk_header header,
		       const struct buffer *payload)
{
	struct chunk_output *output = turn->cut->output;
	struct call_cutter *cutter = turn->cutter;

	begin(turn);
	write_chunk(turn);
	header.thread = turn->thread;
	header.position = cutter->position;
	chunk_output_begin(output);
	buffer_put(&output->chunk, payload->bytes, payload->size);
	chunk_output_end(output, header);

	cutter->position += header.count;
	cutter->time_ns = header.last_ns;
	cutter->depth = header.depth_after;
	cutter->stalled_ns += header.stalled_ns;
	cutter->frames.count = 0; // until the next chunk lists them
}

bool call_cutter_wants(struct call_cutter *cutter, const struct call_cut *cut,
		       const struct chunk_header *header)
{
	if (header->count > 0 && header->first_ns <= cut->to_ns)
		return header->last_ns >= cut->from_ns;
	// All that it tells is which calls are open at the end.
	cutter->has_ended |= header->depth_before == 0;
	return !cutter->has_ended;
}

void call_cutter_add(struct call_cutter *cutter, struct call_cut *cut, uint32_t thread,
		     const struct chunk_header *header, const struct buffer *payload)
{
	const struct turn turn = { cutter, cut, thread };
	struct sections sections = held_chunk_sections(payload);

	cutter->kind = header->kind;
	cutter->functions = header->functions;
	load_stack(cutter, held_chunk_column(cut->unpacker, &sections, SECTION_STACK),
		   header->depth_before);
	if (header->count > 0 && header->first_ns >= cut->from_ns && header->last_ns <= cut->to_ns)
		copy_chunk(&turn, *header, payload);
	else
		cut_events(&turn, &sections, header->first_ns);
}

void call_cutter_finish(struct call_cutter *cutter, struct call_cut *cut, uint32_t thread,
			uint64_t end_ns)
{
	const struct turn turn = { cutter, cut, thread };

	begin(&turn);
	while (cutter->frames.count > 0)
		cut_call(&turn, EXIT_UNFINISHED, (struct operands){ 0 },
			 larger(end_ns, cutter->time_ns));
	write_chunk(&turn);
}

void call_cutter_deinit(struct call_cutter *cutter)
{
	VECTOR_DEINIT(&cutter->frames);
}

void call_cut_deinit(struct call_cut *cut)
{
	buffer_deinit(&cut->stack);
	buffer_deinit(&cut->ops);
	buffer_deinit(&cut->deltas);
	buffer_deinit(&cut->long_deltas);
	buffer_deinit(&cut->extras);
}
