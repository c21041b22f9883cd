#include "memory/timer/registers.h"

static uint64_t low_bits(uint64_t value, unsigned bits)
{
	return bits < 64 ? value & ((UINT64_C(1) << bits) - 1) : value;
}

static bool is_known(const struct registers *registers, unsigned number)
{
	return registers->known >> number & 1;
}

static void learn(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT32_C(1) << number;
}

bool term_value(struct term term, const struct registers *registers, uint64_t *value)
{
	uint64_t sign = term.is_signed && term.bits ? UINT64_C(1) << (term.bits - 1) : 0;

	*value = ((low_bits(registers->values[term.number], term.bits) ^ sign) - sign)
		 << term.shift;
	return !term.is_hidden && (!term.bits || is_known(registers, term.number));
}

static uint64_t operate(const struct formula *formula, uint64_t left, uint64_t right)
{
	switch (formula->operation) {
	case OPERATION_ADD:
		return left + right;
	case OPERATION_SUBTRACT:
		return left - right;
	case OPERATION_MULTIPLY:
		return left * right;
	case OPERATION_AND:
		return left & right;
	case OPERATION_OR:
		return left | right;
	case OPERATION_XOR:
		return left ^ right;
	default:
		return formula->left.is_signed ? (uint64_t)((int64_t)left >> (right & 63))
					       : left >> (right & 63);
	}
}

bool formula_value(const struct formula *formula, const struct registers *registers,
		   uint64_t *value)
{
	uint64_t left, right;

	if (!formula->bits || !term_value(formula->left, registers, &left) ||
	    !term_value(formula->right, registers, &right))
		return false;
	*value = low_bits(operate(formula, left, right + formula->constant), formula->bits);
	return true;
}

static void carry_over(const struct instruction *instruction, const struct registers *from,
		       struct registers *to)
{
	for (unsigned number = 0; number < REGISTERS; number++)
		if (is_known(from, number) && !(instruction->written >> number & 1))
			learn(to, number, from->values[number]);
}

// A copy, a sum or a difference of all 64 bits can be undone.
static void undo(const struct instruction *instruction, const struct registers *after,
		 struct registers *before)
{
	const struct formula *formula = &instruction->result;
	uint64_t result = after->values[instruction->result_register], right;

	if (formula->bits != 64 || formula->left.bits != 64 || formula->left.shift ||
	    !is_known(after, instruction->result_register) ||
	    !term_value(formula->right, before, &right))
		return;
	if (formula->operation == OPERATION_ADD)
		learn(before, formula->left.number, result - right - formula->constant);
	else if (formula->operation == OPERATION_SUBTRACT)
		learn(before, formula->left.number, result + right + formula->constant);
}

// What survives is carried back along the path, and what was overwritten is computed again from it.
struct registers registers_before(const struct instruction *path, size_t length,
				  const struct registers *after)
{
	// Each instruction goes from the state after its own to its own.
	struct registers states[PATH_LENGTH_MAX + 1] = { *after };
	uint64_t value;

	for (size_t i = 0; i < length; i++) {
		carry_over(&path[i], &states[i], &states[i + 1]);
		undo(&path[i], &states[i], &states[i + 1]);
	}
	for (size_t i = length - 1; i > 0; i--) {
		carry_over(&path[i], &states[i + 1], &states[i]);
		if (formula_value(&path[i].result, &states[i + 1], &value))
			learn(&states[i], path[i].result_register, value);
	}
	return states[1];
}
