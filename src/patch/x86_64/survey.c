#include "patch/x86_64/survey.h"

#include <string.h>

#include "patch/runtimes.h"
#include "symbols/elf/code_pointers.h"
#include "symbols/unwind/landing_pads.h"

#define UNDECODABLE "its code cannot be decoded"

// A use of an address, which can be judged only when all the code has been read.
struct reference {
	uint64_t target;
	uint32_t from; // a piece, or NO_PIECE
	bool is_conditional;
};

struct sweep {
	struct survey *survey;
	VECTOR(struct reference) jumps, tables;
	VECTOR(uint64_t) constants;
};

static void sweep_deinit(struct sweep *sweep)
{
	VECTOR_DEINIT(&sweep->jumps);
	VECTOR_DEINIT(&sweep->tables);
	VECTOR_DEINIT(&sweep->constants);
}

uint32_t survey_piece_at(const struct survey *survey, uint64_t address)
{
	const struct function *function = function_table_find(survey->functions, address);

	return function ? (uint32_t)(function - survey->functions->list.items) : NO_PIECE;
}

bool survey_is_entry(const struct survey *survey, uint32_t piece, uint64_t target)
{
	const struct function *function = &survey->functions->list.items[piece];

	return target == function->address && !function->is_part &&
	       !(function->unwind && function->unwind->starts_in_frame);
}

static void set_hazard(struct survey *survey, uint64_t address, const char *hazard)
{
	uint32_t piece = survey_piece_at(survey, address);

	if (piece != NO_PIECE && !survey->pieces.items[piece].hazard)
		survey->pieces.items[piece].hazard = hazard;
}

static const char *unwind_hazard(const struct function *function)
{
	if (!function->unwind)
		return "no unwind information";
	return function->unwind->signal_frame ? "unwinders know this signal return by its bytes"
					      : NULL;
}

static void add_pieces(struct survey *survey)
{
	struct runtimes runtimes = runtimes_of(survey->file, survey->functions);

	survey->throws_from_faults = runtimes.has_ada;
	VECTOR_FOR_EACH(function, &survey->functions->list) {
		struct piece piece = { { function->address, function->address + function->size },
				       .first_link_out = NO_LINK,
				       .first_link_in = NO_LINK };

		if (function != VECTOR_LAST(&survey->functions->list) &&
		    piece.range.end > function[1].address)
			piece.range.end = function[1].address;
		piece.hazard = runtime_hazard(runtimes, function) ?: unwind_hazard(function);
		if (function->name_count && !function->is_part)
			marks_add(&survey->marks, function->address, MARK_POINTED);
		VECTOR_PUSH(&survey->pieces, piece);
	}
}

static void note_target(struct sweep *sweep, uint32_t piece, struct address_range range,
			const struct instruction *instruction)
{
	struct marks *marks = &sweep->survey->marks;
	struct reference reference = { instruction->target, piece,
				       instruction->operation != OPERATION_JUMP };

	if (instruction->operation == OPERATION_CALL) {
		marks_add(marks, reference.target, MARK_POINTED);
	} else if (instruction->takes_address) {
		marks_add(marks, reference.target, MARK_REFERENCED);
		VECTOR_PUSH(&sweep->tables, reference);
	} else if (!instruction_is_direct_jump(instruction)) {
		marks_add(marks, reference.target, MARK_READ);
	} else if (piece == NO_PIECE || !address_range_holds(range, reference.target)) {
		marks_add(marks, reference.target, MARK_JUMPED);
		VECTOR_PUSH(&sweep->jumps, reference);
	}
}

// Data does not look like a return or jump followed by a long NOP that aligns what comes next.
static void note_loose_padding(struct survey *survey, const struct instruction *filler)
{
	struct address_range range = { filler->address, instruction_end(filler) };

	if (filler->operation == OPERATION_NOP && !filler->is_hint && filler->size >= JUMP_SIZE &&
	    range.end % FUNCTION_ALIGNMENT == 0)
		VECTOR_PUSH(&survey->loose_padding, range);
}

// What lies between functions may be data, so a byte that is no instruction is passed over.
static void sweep_range(struct sweep *sweep, uint32_t index, struct address_range range)
{
	struct survey *survey = sweep->survey;
	uint64_t size = range.end - range.start;
	const uint8_t *bytes = size ? elf_file_bytes(survey->file, range.start, size) : NULL;
	uint8_t *marks = marks_at(&survey->marks, range.start);
	struct piece gap = { 0 }, *piece = index == NO_PIECE ? &gap : &survey->pieces.items[index];
	struct instruction instruction = { 0 };
	bool is_garbled = false;

	if (!bytes) {
		piece->hazard = piece->hazard ?: UNDECODABLE;
		return;
	}
	piece->first_shape = survey->shapes.count;
	for (uint64_t at = 0; at < size; at += instruction.size) {
		bool follows_stop = index == NO_PIECE && !instruction_falls_through(&instruction);

		marks[at] |= MARK_START;
		if (!decode(survey->decoder, bytes + at, size - at, range.start + at,
			    &instruction)) {
			instruction = (struct instruction){ .size = 1 };
			is_garbled = true;
		}
		if (index != NO_PIECE)
			VECTOR_PUSH(&survey->shapes, instruction.shape);
		else if (follows_stop)
			note_loose_padding(survey, &instruction);
		if (instruction.relative_size)
			note_target(sweep, index, range, &instruction);
		if (instruction.constant_size && !survey->file->position_independent &&
		    elf_file_code_at(survey->file, instruction_constant(&instruction)))
			VECTOR_PUSH(&sweep->constants, instruction_constant(&instruction));
		piece->has_computed_jumps |= instruction.operation == OPERATION_COMPUTED_JUMP;
	}
	marks[size] |= MARK_START;
	piece->stops = !is_garbled && instruction_ends_function(&instruction);
	if (is_garbled && !piece->hazard)
		piece->hazard = UNDECODABLE;
	for (uint64_t at = 0; is_garbled && at < size; at++)
		marks[at] |= MARK_START;
}

static void sweep_code(struct sweep *sweep)
{
	const struct survey *survey = sweep->survey;
	uint32_t next = 0;

	VECTOR_FOR_EACH(code, &survey->file->code) {
		uint64_t done = code->start;

		for (; next < survey->pieces.count; next++) {
			struct address_range range = survey->pieces.items[next].range;

			if (range.start >= code->end)
				break;
			sweep_range(sweep, NO_PIECE, (struct address_range){ done, range.start });
			sweep_range(sweep, next, range);
			done = range.end;
		}
		sweep_range(sweep, NO_PIECE, (struct address_range){ done, code->end });
	}
}

// A number that only looks like an address seldom falls on the start of an instruction.
static bool mark_if_start(struct survey *survey, uint64_t address, enum mark mark)
{
	uint8_t *marks = marks_at(&survey->marks, address);

	if (!marks || !(*marks & MARK_START))
		return false;
	*marks |= mark;
	return true;
}

static void mark_pointers(struct sweep *sweep)
{
	struct survey *survey = sweep->survey;
	CLEANUP(relocations_deinit) struct relocations pointers = { 0 };
	struct address_range sequences = { 0 };

	VECTOR_FOR_EACH(constant, &sweep->constants)
		mark_if_start(survey, *constant, MARK_REFERENCED);
	marks_add(&survey->marks, survey->file->entry, MARK_POINTED);
	elf_file_loaded_section(survey->file, "__rseq_cs", &sequences);
	code_pointers_find(&pointers, survey->file);
	VECTOR_FOR_EACH(pointer, &pointers.list) {
		mark_if_start(survey, pointer->value, MARK_POINTED);
		if (address_range_holds(sequences, pointer->address))
			set_hazard(survey, pointer->value, "it holds a restartable sequence");
	}
}

static bool lacks_calls(struct survey *survey, struct address_range range)
{
	const uint8_t *bytes = elf_file_bytes(survey->file, range.start, range.end - range.start);
	struct instruction instruction;
	bool may_fault = false;

	for (uint64_t at = range.start; bytes && at < range.end; at += instruction.size) {
		if (!decode(survey->decoder, bytes + (at - range.start), range.end - at, at,
			    &instruction) ||
		    instruction_is_call(&instruction))
			return false;
		may_fault |= instruction.may_fault;
	}
	return may_fault;
}

static void mark_landing_pads(struct survey *survey, const struct unwind_table *unwind)
{
	CLEANUP(landing_pads_deinit) struct landing_pads pads = { 0 };

	VECTOR_FOR_EACH(entry, &unwind->entries) {
		struct error *error = landing_pads_read(&pads, survey->file, entry);

		if (error)
			set_hazard(survey, entry->start, "its exception table is malformed");
		error_free(error);
		VECTOR_FOR_EACH(pad, &pads.list) {
			marks_add(&survey->marks, pad->address, MARK_POINTED);
			if (!survey->throws_from_faults)
				survey->throws_from_faults = lacks_calls(survey, pad->guarded);
		}
	}
}

// A stripped .cold part of a function with no frame looks like a function, but for the jumps.
static void find_parts(const struct sweep *sweep, struct function_table *functions)
{
	const struct survey *survey = sweep->survey;

	VECTOR_FOR_EACH(jump, &sweep->jumps) {
		uint32_t to = survey_piece_at(survey, jump->target);

		if (to == NO_PIECE || jump->from == NO_PIECE)
			continue;
		bool to_middle = jump->target != functions->list.items[to].address;
		uint32_t suspects[] = { to, jump->from };

		for (int i = 0; i < (to_middle ? 2 : jump->is_conditional); i++) {
			struct function *suspect = &functions->list.items[suspects[i]];
			uint8_t marks = *marks_at(&survey->marks, suspect->address);

			if (!suspect->name_count && !(marks & (MARK_POINTED | MARK_REFERENCED)) &&
			    (marks & MARK_JUMPED) && !functions->list.items[suspects[!i]].is_part)
				suspect->is_part = true;
		}
	}
}

static void link_unless_call(struct survey *survey, uint32_t from, uint64_t target)
{
	uint32_t to = survey_piece_at(survey, target), index = (uint32_t)survey->links.count;

	if (from == NO_PIECE || to == NO_PIECE || to == from || survey_is_entry(survey, to, target))
		return;
	struct piece *pieces = survey->pieces.items;

	VECTOR_PUSH(&survey->links, (struct link){ from, to, pieces[from].first_link_out,
						   pieces[to].first_link_in });
	pieces[from].first_link_out = pieces[to].first_link_in = index;
}

// Any address that code takes may be that of a switch's table of offsets. Nothing gives its length,
// but every true entry leads to the start of an instruction, or to the end of its function.
static void mark_table(struct survey *survey, struct reference table)
{
	struct piece gap = { 0 };
	struct piece *piece = table.from == NO_PIECE ? &gap : &survey->pieces.items[table.from];
	const uint8_t *entry;
	int32_t offset;

	for (uint64_t at = table.target; (entry = elf_file_bytes(survey->file, at, sizeof(offset)));
	     at += sizeof(offset)) {
		memcpy(&offset, entry, sizeof(offset));
		uint64_t target = table.target + (uint64_t)offset;

		if (target == piece->range.end)
			continue;
		if (!offset || !mark_if_start(survey, target, MARK_POINTED))
			return;
		piece->table_restarts |= target == piece->range.start;
		if (address_range_holds(piece->range, target)) {
			piece->has_table = true;
		} else if (piece->has_computed_jumps) {
			const struct function *other =
				function_table_find(survey->functions, target);

			if (other && other->is_part)
				link_unless_call(survey, table.from, target);
		}
	}
}

void survey_init(struct survey *survey, struct elf_file *file, struct decoder *decoder,
		 struct function_table *functions, const struct unwind_table *unwind)
{
	CLEANUP(sweep_deinit) struct sweep sweep = { survey };

	*survey = (struct survey){ file, decoder, functions };
	marks_init(&survey->marks, file);
	add_pieces(survey);
	sweep_code(&sweep);
	mark_pointers(&sweep);
	find_parts(&sweep, functions);
	mark_landing_pads(survey, unwind);
	VECTOR_FOR_EACH(table, &sweep.tables)
		mark_table(survey, *table);
	VECTOR_FOR_EACH(jump, &sweep.jumps)
		link_unless_call(survey, jump->from, jump->target);
}

void survey_deinit(struct survey *survey)
{
	marks_deinit(&survey->marks);
	VECTOR_DEINIT(&survey->pieces);
	VECTOR_DEINIT(&survey->links);
	VECTOR_DEINIT(&survey->shapes);
	VECTOR_DEINIT(&survey->loose_padding);
}
