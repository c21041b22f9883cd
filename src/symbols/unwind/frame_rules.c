#include "symbols/unwind/frame_rules.h"

#include <dwarf.h>

enum {
	PRIMARY_OPCODE = 0xc0,
	RETURN_ADDRESS_SIZE = 8,
	SAVED_STATE_LIMIT = 16,
};

// Only a backtrace asks where registers are saved, so planning does not pay for it.
struct rules_query {
	uint64_t address;
	struct frame_rules *rules;
	struct frame_rules initial, *saved;
};

struct interpreter {
	const struct unwind_entry *entry;
	struct frame_rows *rows; // or else
	struct rules_query *query;
	uint64_t address;
	struct frame_base current, in_last_row, saved[SAVED_STATE_LIMIT];
	size_t saved_count;
	bool is_outermost;
};

static void advance(struct interpreter *state, uint64_t distance)
{
	struct frame_base now = state->current;

	if (!distance)
		return;
	if (state->rows && (!state->rows->list.count || now.base != state->in_last_row.base ||
			    now.offset != state->in_last_row.offset))
		VECTOR_PUSH(&state->rows->list,
			    (struct frame_row){ state->address,
						now.base == UNWIND_STACK_POINTER &&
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

static struct error *read_expression(struct cursor *in, struct unwind_rules *expression)
{
	uint64_t size;

	TRY(cursor_uleb(in, &size));
	expression->size = size;
	return cursor_bytes(in, size, &expression->bytes);
}

static void set_rule(struct interpreter *state, uint64_t number, struct register_rule rule)
{
	if (state->query && number < UNWIND_REGISTERS)
		state->query->rules->registers[number] = rule;
}

static void restore_rule(struct interpreter *state, uint64_t number)
{
	if (state->query && number < UNWIND_REGISTERS)
		set_rule(state, number, state->query->initial.registers[number]);
}

static struct error *read_offset_rule(struct interpreter *state, struct cursor *in, uint8_t opcode,
				      uint64_t number)
{
	bool is_signed = opcode == DW_CFA_offset_extended_sf || opcode == DW_CFA_val_offset_sf;
	bool is_value = opcode == DW_CFA_val_offset || opcode == DW_CFA_val_offset_sf;
	uint64_t offset;

	TRY(is_signed ? cursor_sleb(in, (int64_t *)&offset) : cursor_uleb(in, &offset));
	offset *= (uint64_t)state->entry->data_alignment;
	set_rule(state, number,
		 (struct register_rule){ is_value ? RULE_IS_OFFSET : RULE_AT_OFFSET,
					 opcode == DW_CFA_GNU_negative_offset_extended ? -offset
										       : offset });
	return NULL;
}

static struct error *read_register_rule(struct interpreter *state, struct cursor *in,
					uint8_t opcode)
{
	struct register_rule rule = { RULE_UNCHANGED };
	uint64_t number;

	TRY(cursor_uleb(in, &number));
	switch (opcode) {
	case DW_CFA_GNU_args_size:
		return NULL;
	case DW_CFA_restore_extended:
		restore_rule(state, number);
		return NULL;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_GNU_negative_offset_extended:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return read_offset_rule(state, in, opcode, number);
	case DW_CFA_same_value:
		break;
	case DW_CFA_undefined:
		state->is_outermost |=
			number == UNWIND_RETURN_ADDRESS && state->address == state->entry->start;
		rule.kind = RULE_UNDEFINED;
		break;
	case DW_CFA_register:
		rule.kind = RULE_IN_REGISTER;
		TRY(cursor_uleb(in, &rule.operand));
		break;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		rule.kind = opcode == DW_CFA_expression ? RULE_AT_EXPRESSION : RULE_IS_EXPRESSION;
		TRY(read_expression(in, &rule.expression));
		break;
	default:
		return cursor_error(in, "rule %#x is unknown", opcode);
	}
	set_rule(state, number, rule);
	return NULL;
}

static struct error *remember_state(struct interpreter *state, const struct cursor *in)
{
	if (state->saved_count == SAVED_STATE_LIMIT)
		return cursor_error(in, "too many states are remembered");
	if (state->query)
		state->query->saved[state->saved_count] = *state->query->rules;
	state->saved[state->saved_count++] = state->current;
	return NULL;
}

static struct error *restore_state(struct interpreter *state, const struct cursor *in)
{
	if (!state->saved_count)
		return cursor_error(in, "no state is remembered");
	state->current = state->saved[--state->saved_count];
	if (state->query)
		*state->query->rules = state->query->saved[state->saved_count];
	return NULL;
}

static struct error *read_base_expression(struct interpreter *state, struct cursor *in)
{
	struct unwind_rules unused;

	state->current.base = FRAME_BASE_IS_EXPRESSION;
	return read_expression(in, state->query ? &state->query->rules->base_expression : &unused);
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
		return remember_state(state, in);
	case DW_CFA_restore_state:
		return restore_state(state, in);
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
		return read_base_expression(state, in);
	default:
		return read_register_rule(state, in, opcode);
	}
}

static struct error *run(struct interpreter *state, struct unwind_rules rules)
{
	struct cursor in = cursor_over(rules.bytes, rules.size, ".eh_frame");

	while (cursor_left(&in) && !(state->query && state->address > state->query->address)) {
		uint8_t opcode = *in.next++, primary = opcode & PRIMARY_OPCODE;

		if (primary == DW_CFA_advance_loc)
			advance(state, (uint64_t)(opcode - primary) * state->entry->code_alignment);
		else if (primary == DW_CFA_offset)
			TRY(read_offset_rule(state, &in, primary, opcode - primary));
		else if (primary == DW_CFA_restore)
			restore_rule(state, opcode - primary);
		else
			TRY(run_extended(state, &in, opcode));
	}
	return NULL;
}

struct error *frame_rows_read(struct frame_rows *rows, const struct unwind_entry *entry)
{
	struct interpreter state = {
		entry, rows, NULL, entry->start, { FRAME_BASE_IS_EXPRESSION }
	};

	rows->list.count = 0;
	rows->is_outermost = false;
	TRY(run(&state, entry->initial_rules));
	TRY(run(&state, entry->rules));
	advance(&state, 1);
	rows->is_outermost = state.is_outermost;
	return NULL;
}

struct error *frame_rules_at(const struct unwind_entry *entry, uint64_t address,
			     struct frame_rules *rules)
{
	struct frame_rules saved[SAVED_STATE_LIMIT];
	struct rules_query query = { address, rules, .saved = saved };
	struct interpreter state = {
		entry, NULL, &query, entry->start, { FRAME_BASE_IS_EXPRESSION }
	};

	*rules = (struct frame_rules){ 0 };
	TRY(run(&state, entry->initial_rules));
	query.initial = *rules;
	TRY(run(&state, entry->rules));
	rules->base = state.current;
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
