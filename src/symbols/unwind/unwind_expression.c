#include "symbols/unwind/unwind_expression.h"

#include <dwarf.h>

#include "symbols/unwind/encoded_pointer.h"

enum {
	STACK_LIMIT = 16,
};

struct machine {
	struct cursor in;
	const struct backtrace_source *source;
	const struct frame_registers *registers;
	uint64_t stack[STACK_LIMIT];
	size_t depth;
};

static bool push(struct machine *machine, uint64_t value)
{
	if (machine->depth == STACK_LIMIT)
		return false;
	machine->stack[machine->depth++] = value;
	return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
	if (!machine->depth)
		return false;
	*value = machine->stack[--machine->depth];
	return true;
}

static bool read_operand(struct machine *machine, uint8_t encoding, uint64_t *value)
{
	struct error *error = read_encoded_number(&machine->in, encoding, value);

	error_free(error);
	return !error;
}

static bool push_constant(struct machine *machine, uint8_t opcode)
{
	static const uint8_t encodings[] = {
		[DW_OP_const2u] = DW_EH_PE_udata2, [DW_OP_const2s] = DW_EH_PE_sdata2,
		[DW_OP_const4u] = DW_EH_PE_udata4, [DW_OP_const4s] = DW_EH_PE_sdata4,
		[DW_OP_const8u] = DW_EH_PE_udata8, [DW_OP_const8s] = DW_EH_PE_sdata8,
		[DW_OP_constu] = DW_EH_PE_uleb128, [DW_OP_consts] = DW_EH_PE_sleb128,
	};
	uint64_t value;

	if (encodings[opcode])
		return read_operand(machine, encodings[opcode], &value) && push(machine, value);
	if (!cursor_left(&machine->in))
		return false;
	value = *machine->in.next++;
	return push(machine, opcode == DW_OP_const1s ? (uint64_t)(int8_t)value : value);
}

static bool push_register(struct machine *machine, uint64_t number)
{
	uint64_t value, offset;

	return frame_register(machine->registers, number, &value) &&
	       read_operand(machine, DW_EH_PE_sleb128, &offset) && push(machine, value + offset);
}

static bool combine(struct machine *machine, uint8_t opcode, uint64_t left, uint64_t right)
{
	switch (opcode) {
	case DW_OP_swap:
		return push(machine, right) && push(machine, left);
	case DW_OP_plus:
		return push(machine, left + right);
	case DW_OP_minus:
		return push(machine, left - right);
	case DW_OP_mul:
		return push(machine, left * right);
	case DW_OP_and:
		return push(machine, left & right);
	case DW_OP_or:
		return push(machine, left | right);
	case DW_OP_shl:
		return push(machine, right < 64 ? left << right : 0);
	case DW_OP_shr:
		return push(machine, right < 64 ? left >> right : 0);
	case DW_OP_ge:
		return push(machine, (int64_t)left >= (int64_t)right);
	case DW_OP_lt:
		return push(machine, (int64_t)left < (int64_t)right);
	default:
		return false;
	}
}

static bool operate(struct machine *machine, uint8_t opcode)
{
	const struct backtrace_source *source = machine->source;
	uint64_t top, other;

	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, opcode - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push_constant(machine, opcode);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, opcode - DW_OP_breg0);
	case DW_OP_dup:
		return machine->depth && push(machine, machine->stack[machine->depth - 1]);
	case DW_OP_drop:
		return pop(machine, &top);
	case DW_OP_deref:
		return pop(machine, &top) && source->read_word(source->context, top, &other) &&
		       push(machine, other);
	case DW_OP_plus_uconst:
		return pop(machine, &top) && read_operand(machine, DW_EH_PE_uleb128, &other) &&
		       push(machine, top + other);
	default:
		return pop(machine, &top) && pop(machine, &other) &&
		       combine(machine, opcode, other, top);
	}
}

bool unwind_expression_evaluate(struct unwind_rules expression,
				const struct backtrace_source *source,
				const struct frame_registers *registers, const uint64_t *first,
				uint64_t *result)
{
	struct machine machine = { cursor_over(expression.bytes, expression.size, ".eh_frame"),
				   source, registers };

	if (first)
		push(&machine, *first);
	while (cursor_left(&machine.in))
		if (!operate(&machine, *machine.in.next++))
			return false;
	return pop(&machine, result);
}
