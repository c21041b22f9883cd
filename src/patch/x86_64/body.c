#include "patch/x86_64/body.h"

#include <string.h>

#include "patch/x86_64/operands.h"

enum {
	PADDING_LIMIT = 64
};

void body_init(struct body *body, struct survey *survey, const struct site_list *sites)
{
	*body = (struct body){ .survey = survey, .sites = sites };
	code_init(&body->code, survey->file, survey->decoder);
}

void body_deinit(struct body *body)
{
	code_deinit(&body->code);
	VECTOR_DEINIT(&body->roles);
	frame_rows_deinit(&body->frame);
}

static const struct function *function_of(const struct body *body)
{
	return &body->survey->functions->list.items[body->piece - body->survey->pieces.items];
}

// Past its unwind entry nothing is known, and an empty frame is the guess that misses no exit.
static bool is_frameless(const struct body *body, uint64_t address)
{
	return address >= function_of(body)->unwind->end ||
	       frame_row_at(&body->frame, address)->is_empty;
}

// A call cannot return to where the frame is gone, so only the jumps lead there.
static bool follows_final_call(const struct body *body, uint32_t index)
{
	const struct instruction *next = &body->code.instructions.items[index];

	return instruction_is_call(next - 1) && next->address < function_of(body)->unwind->end &&
	       body->code.arrivals.items[index].first_jump != NO_INSTRUCTION &&
	       !is_frameless(body, next[-1].address) && is_frameless(body, next->address);
}

bool body_is_fallen_into(const struct body *body, uint32_t index)
{
	return index && !body->roles.items[index - 1].is_dead &&
	       instruction_falls_through(&body->code.instructions.items[index - 1]) &&
	       !follows_final_call(body, index);
}

static const char *add_outside_arrivals(struct body *body)
{
	struct code *code = &body->code;

	for (uint64_t at = code->range.start; at < code->range.end; at++) {
		uint8_t marks = *body_marks(body, at);

		if (!(marks & MARKS_REACHED))
			continue;
		if (marks & MARK_READ)
			return "its bytes are read as data";
		code_add_outside_arrival(code, at);
	}
	VECTOR_FOR_EACH(instruction, &code->instructions) {
		uint64_t end = instruction_end(instruction);
		uint32_t next = (uint32_t)(instruction + 1 - code->instructions.items);

		if (instruction_is_call(instruction) && end < code->range.end &&
		    !follows_final_call(body, next))
			code_add_outside_arrival(code, end);
		// This is how a C library tells whether a cancelled thread had made its call.
		else if (instruction->operation == OPERATION_SYSCALL && end < code->range.end &&
			 (*body_marks(body, end) & MARK_REFERENCED))
			return "a signal handler looks for its system call's address";
	}
	return NULL;
}

// Stubs lie within reach of the whole file, and of nothing else for sure.
static bool is_in_reach(const struct elf_file *file, const struct instruction *instruction)
{
	const struct elf_segment *last = VECTOR_LAST(&file->segments);

	return !instruction->relative_size ||
	       (instruction->target >= file->segments.items[0].address &&
		instruction->target <= last->address + last->memory_size);
}

static void assign_roles(struct body *body)
{
	const struct code *code = &body->code;
	bool is_unclaimed = site_list_is_free(body->sites, code->range.start,
					      code->range.end - code->range.start);

	body->roles.count = 0;
	for (uint32_t i = 0; i < code->instructions.count; i++) {
		const struct instruction *instruction = &code->instructions.items[i];
		uint8_t marks = *body_marks(body, instruction->address);
		struct role role = { .was_copied = marks & MARK_COPIED };

		role.is_dead = instruction_is_padding(instruction) && !code_is_target(code, i) &&
			       !code->arrivals.items[i].split && !body_is_fallen_into(body, i);
		role.is_claimed =
			(marks & MARK_USED) ||
			(!is_unclaimed &&
			 !site_list_is_free(body->sites, instruction->address, instruction->size));
		// A stub has no unwind information for an exception to leave by.
		role.can_move = !role.is_dead && !role.is_claimed &&
				!code->arrivals.items[i].split &&
				is_in_reach(code->file, instruction) &&
				!(body->survey->throws_from_faults && instruction->may_fault);
		VECTOR_PUSH(&body->roles, role);
	}
}

// The highest of its own addresses that the code takes, or 0.
static uint64_t own_address_taken(const struct body *body)
{
	uint64_t highest = 0;

	VECTOR_FOR_EACH(instruction, &body->code.instructions) {
		uint64_t taken = instruction->takes_address && instruction->relative_size
					 ? instruction->target
					 : instruction_constant(instruction);

		if (taken > highest && address_range_holds(body->code.range, taken) &&
		    (*body_marks(body, taken) & MARK_REFERENCED))
			highest = taken;
	}
	return highest;
}

// Code that adds to one of its own labels can go anywhere. Its start is taken for other ends too:
// to be passed as a callback, or compared with a virtual function.
static bool calculates_jumps(const struct body *body)
{
	const struct code *code = &body->code;
	uint64_t taken = code->has_computed_jumps ? own_address_taken(body) : 0;
	bool is_start = taken == code->range.start;

	if (!taken || (is_start && body->piece->has_table))
		return false;
	for (uint32_t i = 0; i < code->instructions.count; i++) {
		if (code->instructions.items[i].operation != OPERATION_COMPUTED_JUMP)
			continue;
		enum jump_source source = jump_source_at(code, i);

		if (source == JUMP_CALCULATED || (source == JUMP_UNTRACED && !is_start))
			return true;
	}
	return false;
}

// Bytes whose address is only taken may be data. Inside a frame they are where a non-local goto or
// __builtin_longjmp arrives.
static bool is_reached(const struct body *body, uint32_t index)
{
	uint64_t address = body->code.instructions.items[index].address;
	uint8_t marks = *body_marks(body, address);

	return index == 0 || body_is_fallen_into(body, index) ||
	       body->code.arrivals.items[index].first_jump != NO_INSTRUCTION ||
	       (marks & (MARK_POINTED | MARK_JUMPED)) ||
	       ((marks & MARK_REFERENCED) &&
		(body->code.has_computed_jumps || !is_frameless(body, address)));
}

// Returns why the known ways into the code may not be all of them, or NULL.
static const char *find_unknown_ways(const struct body *body)
{
	const struct code *code = &body->code;

	if (calculates_jumps(body))
		return "it jumps to addresses that it calculates";
	for (uint32_t i = 0; i < code->instructions.count; i++) {
		const struct instruction *instruction = &code->instructions.items[i];

		if (instruction->operation == OPERATION_CALL &&
		    instruction->target != code->range.start &&
		    address_range_holds(code->range, instruction->target))
			return "it calls into its own middle";
		if (!is_reached(body, i) && !body->roles.items[i].is_dead &&
		    instruction->operation != OPERATION_TRAP)
			return "it holds bytes that no known path runs";
	}
	return NULL;
}

// Every instruction may then be a target, except in the prologue, while each has a frame of its
// own.
static void assume_unknown_ways(struct body *body)
{
	const struct frame_rows *frame = &body->frame;
	bool in_prologue = true;

	for (uint32_t i = body->entry + 1; i < body->code.instructions.count; i++) {
		const struct instruction *instruction = &body->code.instructions.items[i];
		const struct frame_row *row = frame_row_at(frame, instruction->address);
		bool has_own_row = row != VECTOR_LAST(&frame->list) &&
				   row->address == instruction->address &&
				   row[1].address == instruction_end(instruction);

		in_prologue =
			in_prologue && (has_own_row || instruction->operation == OPERATION_NOP);
		body->code.arrivals.items[i].from_elsewhere |= !in_prologue;
		body->roles.items[i].is_dead = false;
	}
}

static bool has_indirect_targets(const struct body *body)
{
	for (uint64_t at = body->code.range.start + 1; at < body->code.range.end; at++)
		if (*body_marks(body, at) & (MARK_POINTED | MARK_REFERENCED))
			return true;
	return false;
}

// It starts with a call over a loop of `pause`, and stands for an indirect jump.
static bool is_retpoline(struct elf_file *file, uint64_t address)
{
	const uint8_t *code = elf_file_bytes(file, address, 7);

	return code && code[0] == 0xe8 && memcmp(code + 2, "\0\0\0\xf3\x90", 5) == 0;
}

static enum leaving leaving_by_direct_jump(struct body *body, const struct instruction *jump)
{
	if (address_range_holds(body->code.range, jump->target))
		return LEAVING_NEVER;
	if (is_retpoline(body->code.file, jump->target) && has_indirect_targets(body)) {
		if (is_frameless(body, jump->address))
			body->exit_hazard = "a retpoline hides whether its jump is a tail call";
		return LEAVING_NEVER;
	}
	uint32_t piece = survey_piece_at(body->survey, jump->target);

	if (piece != NO_PIECE)
		return survey_is_entry(body->survey, piece, jump->target) ? LEAVING_BY_JUMP
									  : LEAVING_NEVER;
	if (!elf_file_code_at(body->code.file, jump->target) || is_frameless(body, jump->address))
		return LEAVING_BY_JUMP;
	// Compilers aim what cannot happen at the very end.
	if (jump->target != body->code.range.end)
		body->exit_hazard = "it jumps to code that has no unwind information";
	return LEAVING_NEVER;
}

// `jmp *TABLE(,%reg,8)`, where the table holds labels and not functions.
static bool reads_table_of_labels(const struct body *body, const struct instruction *jump)
{
	struct elf_file *file = body->code.file;
	const uint8_t *entry = jump->constant_size && !file->position_independent
				       ? elf_file_bytes(file, instruction_constant(jump), 8)
				       : NULL;
	uint64_t label;

	if (!entry || jump->operation != OPERATION_COMPUTED_JUMP)
		return false;
	memcpy(&label, entry, sizeof(label));
	uint32_t piece = survey_piece_at(body->survey, label);

	return piece != NO_PIECE && !survey_is_entry(body->survey, piece, label);
}

// Some compilers' rules leave out the epilogues, which a return with a frame gives away.
static bool has_exact_frames(const struct body *body)
{
	VECTOR_FOR_EACH(instruction, &body->code.instructions)
		if (instruction->operation == OPERATION_RETURN &&
		    !is_frameless(body, instruction->address))
			return false;
	return true;
}

static bool is_switch(const struct body *body, uint32_t index)
{
	if (body->piece->has_table && !body->piece->table_restarts &&
	    jump_source_at(&body->code, index) == JUMP_CALCULATED)
		return true;
	return reads_table_of_labels(body, &body->code.instructions.items[index]);
}

static void find_indirect_exits(struct body *body, uint32_t first)
{
	bool may_stay = has_indirect_targets(body);
	// Where it has nowhere to stay, a jump out of a frame leaves too, as longjmp's does.
	bool frames_stay = has_exact_frames(body) && (may_stay || function_of(body)->is_part ||
						      body->piece->first_link_out != NO_LINK);

	for (uint32_t i = first; i < body->code.instructions.count; i++) {
		const struct instruction *jump = &body->code.instructions.items[i];
		struct role *role = &body->roles.items[i];

		if (!instruction_is_indirect_jump(jump) ||
		    (frames_stay && !is_frameless(body, jump->address)) || is_switch(body, i))
			continue;
		role->leaving = may_stay ? LEAVING_IF_OUTSIDE : LEAVING_BY_JUMP;
		role->can_move &= !(may_stay && jump->is_stack_based);
	}
}

// With a frame, compiled code ends like this only where it cannot be reached.
static void find_exit_at_end(struct body *body)
{
	const struct instruction *last = VECTOR_LAST(&body->code.instructions);

	if (body->piece->stops || VECTOR_LAST(&body->roles)->is_dead)
		return;
	if (body->code.range.end < function_of(body)->unwind->end &&
	    !is_frameless(body, body->code.range.end))
		body->exit_hazard = "it runs on into another function";
	else
		VECTOR_LAST(&body->roles)->runs_off = is_frameless(body, last->address);
}

static void find_exits(struct body *body)
{
	uint32_t first_indirect = NO_INSTRUCTION;

	for (uint32_t i = 0; i < body->code.instructions.count; i++) {
		const struct instruction *instruction = &body->code.instructions.items[i];

		if (instruction->operation == OPERATION_RETURN)
			body->roles.items[i].leaving = LEAVING_BY_RETURN;
		else if (instruction_is_direct_jump(instruction))
			body->roles.items[i].leaving = leaving_by_direct_jump(body, instruction);
		else if (instruction_is_indirect_jump(instruction) && i < first_indirect)
			first_indirect = i;
	}
	if (first_indirect != NO_INSTRUCTION)
		find_indirect_exits(body, first_indirect);
	find_exit_at_end(body);
}

static void find_entry(struct body *body)
{
	struct code *code = &body->code;
	const struct elf_file *file = code->file;

	body->entry = code->instructions.items[0].operation == OPERATION_LANDING &&
		      code->instructions.count > 1;
	code->arrivals.items[body->entry].from_elsewhere = true;
	if (body->frame.is_outermost || !is_frameless(body, code->range.start) ||
	    (file->is_program && file->entry == code->range.start))
		body->entry_hazard = "it is not entered by a call";
	else if (body->entry &&
		 (*body_marks(body, code->instructions.items[1].address) & MARK_JUMPED))
		body->entry_hazard = "other code jumps to its entry as a part of itself";
}

static void mark_spare(const struct body *body, uint64_t address, uint64_t size)
{
	if (!site_list_is_free(body->sites, address, size))
		return;
	for (uint8_t *marks = marks_at(&body->survey->marks, address);
	     size-- && !(*marks & (MARKS_REACHED | MARK_USED)); marks++)
		*marks |= MARK_SPARE;
}

// Past an aligned address, it may be the start of code that nothing describes.
static void mark_padding_after(struct body *body, const struct piece *piece)
{
	uint64_t start = piece->range.end, limit = body->section.end;

	if (!piece->stops || piece->hazard || start <= body->section.start)
		return;
	if (piece != VECTOR_LAST(&body->survey->pieces) && piece[1].range.start < limit)
		limit = piece[1].range.start;
	uint64_t size = code_padding_at(&body->code, start, limit, PADDING_LIMIT);
	uint64_t to_aligned = -start % FUNCTION_ALIGNMENT;

	if (start + size != limit)
		size = size >= to_aligned ? to_aligned : 0;
	mark_spare(body, start, size);
}

static void mark_padding(struct body *body)
{
	for (uint32_t i = 0; i < body->code.instructions.count; i++)
		if (body->roles.items[i].is_dead)
			mark_spare(body, body->code.instructions.items[i].address,
				   body->code.instructions.items[i].size);
	if (body->piece != body->survey->pieces.items)
		mark_padding_after(body, body->piece - 1);
	mark_padding_after(body, body->piece);
}

void body_mark_loose_padding(const struct body *body)
{
	VECTOR_FOR_EACH(range, &body->survey->loose_padding)
		mark_spare(body, range->start, range->end - range->start);
}

const char *body_open(struct body *body, uint32_t piece)
{
	body->piece = &body->survey->pieces.items[piece];
	body->entry_hazard = body->exit_hazard = NULL;
	if (body->piece->hazard)
		return body->piece->hazard;
	if (!code_decode_again(&body->code, body->piece->range,
			       body->survey->shapes.items + body->piece->first_shape))
		return "it is larger than 16 MiB";
	struct error *error = frame_rows_read(&body->frame, function_of(body)->unwind);

	if (error) {
		error_free(error);
		return "its unwind information is malformed";
	}
	body->section = *elf_file_code_at(body->code.file, body->piece->range.start);
	body->section_marks = marks_at(&body->survey->marks, body->section.start);
	code_find_arrivals(&body->code);
	const char *hazard = add_outside_arrivals(body);

	if (hazard)
		return hazard;
	find_entry(body);
	assign_roles(body);
	if ((body->exit_hazard = find_unknown_ways(body)))
		assume_unknown_ways(body);
	find_exits(body);
	mark_padding(body);
	return NULL;
}
