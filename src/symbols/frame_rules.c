#include "symbols/frame_rules.h"

#include <dwarf.h>

enum {
	PRIMARY_OPCODE = 0xc0,
	STACK_POINTER = 7,
	RETURN_ADDRESS = 16,
	RETURN_ADDRESS_SIZE = 8,
	NO_REGISTER = -1,
	SAVED_STATE_LIMIT = 16,
};

// The rule for the address just above the return address.
struct frame_base {
	uint64_t base, offset;
};

struct interpreter {
	const struct unwind_entry *entry;
	struct frame_rows *rows;
	uint64_t address;
	struct frame_base current, in_last_row, saved[SAVED_STATE_LIMIT];
	size_t saved_count;
};

static void advance(struct interpreter *state, uint64_t distance)
{
	struct frame_base now = state->current;

	if (!distance)
		return;
	if (!state->rows->list.count || now.base != state->in_last_row.base ||
	    now.offset != state->in_last_row.offset)
		VECTOR_PUSH(&state->rows->list,
			    (struct frame_row){ state->address,
						now.base == STACK_POINTER &&
							now.offset == RETURN_ADDRESS_SIZE });
	state->in_last_row = now;
	state->address += distance;
}

static struct error *read_advance(struct interpreter *state, struct cursor *in, size_t size)
{
	const uint8_t *bytes;
	uint64_t distance = 0;

	TRY(cursor_bytes(in, size, &bytes));
	while (size--)
		distance = distance << 8 | bytes[size];
	advance(state, distance * state->entry->code_alignment);
	return NULL;
}

static struct error *read_factored_offset(struct interpreter *state, struct cursor *in)
{
	int64_t factored;

	TRY(cursor_sleb(in, &factored));
	state->current.offset = (uint64_t)factored * (uint64_t)state->entry->data_alignment;
	return NULL;
}

static struct error *skip_expression(struct cursor *in)
{
	uint64_t size;

	TRY(cursor_uleb(in, &size));
	return cursor_skip(in, size);
}

// Where each register is saved does not matter here.
static struct error *skip_register_rule(struct interpreter *state, struct cursor *in,
					uint8_t opcode)
{
	uint64_t number;
	int64_t offset;

	TRY(cursor_uleb(in, &number));
	switch (opcode) {
	case DW_CFA_undefined:
		state->rows->is_outermost |=
			number == RETURN_ADDRESS && state->address == state->entry->start;
		return NULL;
	case DW_CFA_restore_extended:
	case DW_CFA_same_value:
	case DW_CFA_GNU_args_size:
		return NULL;
	case DW_CFA_offset_extended:
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_GNU_negative_offset_extended:
		return cursor_uleb(in, &number);
	case DW_CFA_offset_extended_sf:
	case DW_CFA_val_offset_sf:
		return cursor_sleb(in, &offset);
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		return skip_expression(in);
	default:
		return cursor_error(in, "rule %#x is unknown", opcode);
	}
}

static struct error *run_extended(struct interpreter *state, struct cursor *in, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_nop:
		return NULL;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		return read_advance(state, in, (size_t)1 << (opcode - DW_CFA_advance_loc1));
	case DW_CFA_remember_state:
		if (state->saved_count == SAVED_STATE_LIMIT)
			return cursor_error(in, "too many states are remembered");
		state->saved[state->saved_count++] = state->current;
		return NULL;
	case DW_CFA_restore_state:
		if (!state->saved_count)
			return cursor_error(in, "no state is remembered");
		state->current = state->saved[--state->saved_count];
		return NULL;
	case DW_CFA_def_cfa:
		TRY(cursor_uleb(in, &state->current.base));
		return cursor_uleb(in, &state->current.offset);
	case DW_CFA_def_cfa_sf:
		TRY(cursor_uleb(in, &state->current.base));
		return read_factored_offset(state, in);
	case DW_CFA_def_cfa_register:
		return cursor_uleb(in, &state->current.base);
	case DW_CFA_def_cfa_offset:
		return cursor_uleb(in, &state->current.offset);
	case DW_CFA_def_cfa_offset_sf:
		return read_factored_offset(state, in);
	case DW_CFA_def_cfa_expression:
		state->current.base = (uint64_t)NO_REGISTER;
		return skip_expression(in);
	default:
		return skip_register_rule(state, in, opcode);
	}
}

static struct error *run(struct interpreter *state, struct unwind_rules rules)
{
	struct cursor in = cursor_over(rules.bytes, rules.size, ".eh_frame");
	uint64_t ignored;

	while (cursor_left(&in)) {
		uint8_t opcode = *in.next++, primary = opcode & PRIMARY_OPCODE;

		if (primary == DW_CFA_advance_loc)
			advance(state, (uint64_t)(opcode - primary) * state->entry->code_alignment);
		else if (primary == DW_CFA_offset)
			TRY(cursor_uleb(&in, &ignored));
		else if (primary != DW_CFA_restore)
			TRY(run_extended(state, &in, opcode));
	}
	return NULL;
}

struct error *frame_rows_read(struct frame_rows *rows, const struct unwind_entry *entry)
{
	struct interpreter state = { entry, rows, entry->start, { (uint64_t)NO_REGISTER } };

	rows->list.count = 0;
	rows->is_outermost = false;
	TRY(run(&state, entry->initial_rules));
	TRY(run(&state, entry->rules));
	advance(&state, 1);
	return NULL;
}

void frame_rows_deinit(struct frame_rows *rows)
{
	VECTOR_DEINIT(&rows->list);
}

const struct frame_row *frame_row_at(const struct frame_rows *rows, uint64_t address)
{
	size_t low = 0, high = rows->list.count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (rows->list.items[middle].address <= address)
			low = middle;
		else
			high = middle;
	}
	return &rows->list.items[low];
}
