#include <Zydis/Zydis.h>

#include "memory/timer/instruction.h"

struct decoded {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint64_t end;
};

// -1 for any but a general one.
static int number_of(ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? (int)(whole - ZYDIS_REGISTER_RAX)
		       : -1;
}

static struct term term_of(ZydisRegister name)
{
	bool is_high_byte = name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;

	if (name == ZYDIS_REGISTER_NONE)
		return (struct term){ 0 };
	if (number_of(name) < 0 || is_high_byte)
		return (struct term){ .is_hidden = true };
	return (struct term){ (uint8_t)number_of(name),
			      (uint8_t)ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) };
}

static struct formula offset_of(const struct decoded *decoded, const ZydisDecodedOperandMem *memory)
{
	bool is_relative = memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP;
	struct formula formula = {
		.left = term_of(is_relative ? ZYDIS_REGISTER_NONE : memory->base),
		.right = term_of(memory->index),
		.constant = (uint64_t)memory->disp.value + (is_relative ? decoded->end : 0),
		.bits = decoded->head.address_width,
	};

	formula.right.shift = (uint8_t)__builtin_ctz(memory->scale ?: 1);
	return formula;
}

// A sample does not have the base of a thread's own storage.
static struct formula address_of(const struct decoded *decoded,
				 const ZydisDecodedOperandMem *memory)
{
	if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS)
		return (struct formula){ 0 };
	return offset_of(decoded, memory);
}

static enum flow flow_of(const struct decoded *decoded)
{
	switch (decoded->head.meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return decoded->head.attributes & ZYDIS_ATTRIB_IS_RELATIVE ? FLOW_CONDITIONAL
									   : FLOW_NEXT;
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (decoded->head.mnemonic != ZYDIS_MNEMONIC_JMP)
			return FLOW_NEXT;
		return decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE
			       ? FLOW_JUMP
			       : FLOW_INDIRECT_JUMP;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return FLOW_END;
	default:
		return decoded->head.mnemonic == ZYDIS_MNEMONIC_UD2 ? FLOW_END : FLOW_NEXT;
	}
}

static void find_target(const struct decoded *decoded, struct instruction *instruction)
{
	const ZydisDecodedOperand *operand = decoded->operands;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) {
		instruction->target =
			(struct formula){ .constant = decoded->end + operand->imm.value.u,
					  .bits = 64 };
	} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		instruction->target =
			(struct formula){ .left = term_of(operand->reg.value), .bits = 64 };
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		instruction->target = address_of(decoded, &operand->mem);
		instruction->jumps_through_memory = true;
	}
}

static bool only_hints(const struct decoded *decoded)
{
	switch (decoded->head.meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
	case ZYDIS_CATEGORY_CLDEMOTE:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB:
		return true;
	default:
		return decoded->head.mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
	}
}

// Of two, the first is the one that is written out, or where a string is copied to.
static const ZydisDecodedOperand *find_data(const struct decoded *decoded)
{
	for (size_t i = 0; i < decoded->head.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->actions &&
		    (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
		     operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB))
			return only_hints(decoded) ? NULL : operand;
	}
	return NULL;
}

static enum memory_op op_of(const ZydisDecodedOperand *data)
{
	if (!(data->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		return MEMORY_OP_LOAD;
	return data->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? MEMORY_OP_UPDATE : MEMORY_OP_STORE;
}

static bool is_masked(const struct decoded *decoded)
{
	switch (decoded->head.mnemonic) {
	case ZYDIS_MNEMONIC_MASKMOVQ:
	case ZYDIS_MNEMONIC_MASKMOVDQU:
	case ZYDIS_MNEMONIC_VMASKMOVDQU:
	case ZYDIS_MNEMONIC_VMASKMOVPD:
	case ZYDIS_MNEMONIC_VMASKMOVPS:
	case ZYDIS_MNEMONIC_VPMASKMOVD:
	case ZYDIS_MNEMONIC_VPMASKMOVQ:
		return true;
	default:
		return decoded->head.avx.mask.reg > ZYDIS_REGISTER_K0;
	}
}

// A bit's number in a register may lead far beyond the operand.
static bool is_inexact(const struct decoded *decoded)
{
	switch (decoded->head.mnemonic) {
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_BTC:
	case ZYDIS_MNEMONIC_BTR:
	case ZYDIS_MNEMONIC_BTS:
		return decoded->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
	case ZYDIS_MNEMONIC_XLAT:
		return true;
	default:
		return false;
	}
}

static bool can_fuse(const struct decoded *decoded, const ZydisDecodedOperand *data)
{
	return (decoded->head.mnemonic == ZYDIS_MNEMONIC_CMP ||
		decoded->head.mnemonic == ZYDIS_MNEMONIC_TEST) &&
	       decoded->operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	       data->mem.base != ZYDIS_REGISTER_RIP;
}

// Zydis names the top of the stack as it was before a push. A pop's own operand is computed after.
static void mind_stack(const struct decoded *decoded, const ZydisDecodedOperand *data,
		       struct formula *address)
{
	bool is_hidden = data->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;

	if (data->mem.base != ZYDIS_REGISTER_RSP)
		return;
	if (is_hidden && op_of(data) == MEMORY_OP_STORE)
		address->constant = -(uint64_t)(data->size / 8);
	else if (!is_hidden && decoded->head.mnemonic == ZYDIS_MNEMONIC_POP)
		address->constant += data->size / 8;
}

static void find_access(const struct decoded *decoded, struct instruction *instruction)
{
	const ZydisDecodedOperand *data = find_data(decoded);
	ZydisInstructionAttributes attributes = decoded->head.attributes;

	if (!data)
		return;
	instruction->op = op_of(data);
	instruction->address = address_of(decoded, &data->mem);
	mind_stack(decoded, data, &instruction->address);
	if (data->size / 8 <= UINT8_MAX && !is_masked(decoded))
		instruction->access_size = (uint8_t)(data->size / 8);
	instruction->is_locked =
		attributes & ZYDIS_ATTRIB_HAS_LOCK || decoded->head.mnemonic == ZYDIS_MNEMONIC_XCHG;
	instruction->is_inexact = is_inexact(decoded);
	instruction->is_string = decoded->head.meta.category == ZYDIS_CATEGORY_STRINGOP;
	instruction->repeats = instruction->is_string &&
			       attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE |
					     ZYDIS_ATTRIB_HAS_REPNE);
	instruction->can_fuse = can_fuse(decoded, data);
}

static uint32_t bit_of(ZydisRegister name)
{
	int number = number_of(name);

	return number < 0 ? 0 : UINT32_C(1) << number;
}

static uint32_t find_written(const struct decoded *decoded)
{
	uint32_t written = 0;

	for (size_t i = 0; i < decoded->head.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			written |= bit_of(operand->reg.value);
		// Zydis leaves out that some of them move their pointers.
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    decoded->head.meta.category == ZYDIS_CATEGORY_STRINGOP)
			written |= bit_of(operand->mem.base);
	}
	return written;
}

// Its right side is the operand.
static struct formula combine(enum operation operation, struct term left,
			      const ZydisDecodedOperand *operand)
{
	struct formula formula = { operation, left };

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		formula.constant = operand->imm.value.u;
	else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		formula.right = term_of(operand->reg.value);
	else
		formula.right.is_hidden = true;
	return formula;
}

static struct formula copy(const ZydisDecodedOperand *operand, bool is_signed)
{
	struct formula formula = combine(OPERATION_ADD, (struct term){ 0 }, operand);

	formula.right.is_signed = is_signed;
	return (struct formula){ .left = formula.right, .constant = formula.constant };
}

static struct formula shift(const struct decoded *decoded, struct term shifted)
{
	const ZydisDecodedOperand *amount = &decoded->operands[1];
	uint8_t count = (uint8_t)(amount->imm.value.u & (shifted.bits - 1u));

	shifted.is_hidden |= amount->type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
	shifted.is_signed = decoded->head.mnemonic == ZYDIS_MNEMONIC_SAR;
	if (decoded->head.mnemonic != ZYDIS_MNEMONIC_SHL)
		return (struct formula){ OPERATION_SHIFT_RIGHT, shifted, .constant = count };
	shifted.shift = count;
	return (struct formula){ .left = shifted };
}

static struct formula multiply(const struct decoded *decoded, struct term first)
{
	const ZydisDecodedOperand *operands = decoded->operands;

	if (decoded->head.operand_count_visible == 3)
		return combine(OPERATION_MULTIPLY, copy(&operands[1], false).left, &operands[2]);
	first.is_hidden |= decoded->head.operand_count_visible != 2;
	return combine(OPERATION_MULTIPLY, first, &operands[1]);
}

// What compilers compute addresses with. The caller sets its bits.
static struct formula arithmetic_of(const struct decoded *decoded, struct term first)
{
	const ZydisDecodedOperand *second = &decoded->operands[1];

	switch (decoded->head.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		return copy(second, false);
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		return copy(second, true);
	case ZYDIS_MNEMONIC_LEA:
		return offset_of(decoded, &second->mem);
	case ZYDIS_MNEMONIC_INC:
		return (struct formula){ .left = first, .constant = 1 };
	case ZYDIS_MNEMONIC_DEC:
		return (struct formula){ .left = first, .constant = UINT64_MAX };
	case ZYDIS_MNEMONIC_ADD:
		return combine(OPERATION_ADD, first, second);
	case ZYDIS_MNEMONIC_SUB:
		return combine(OPERATION_SUBTRACT, first, second);
	case ZYDIS_MNEMONIC_AND:
		return combine(OPERATION_AND, first, second);
	case ZYDIS_MNEMONIC_OR:
		return combine(OPERATION_OR, first, second);
	case ZYDIS_MNEMONIC_XOR:
		return combine(OPERATION_XOR, first, second);
	case ZYDIS_MNEMONIC_IMUL:
		return multiply(decoded, first);
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SAR:
		return shift(decoded, first);
	default:
		return (struct formula){ .left.is_hidden = true };
	}
}

// A write to the low byte or word keeps the rest of its register, so those get no formula.
static void find_arithmetic(const struct decoded *decoded, struct instruction *instruction)
{
	const ZydisDecodedOperand *first = decoded->operands;
	struct term changed = first->type == ZYDIS_OPERAND_TYPE_REGISTER ? term_of(first->reg.value)
									 : (struct term){ 0 };

	if (changed.bits < 32)
		return;
	struct formula result = arithmetic_of(decoded, changed);

	result.bits = result.bits && result.bits < changed.bits ? result.bits : changed.bits;
	instruction->result_register = changed.number;
	instruction->result = result.left.is_hidden ? (struct formula){ 0 } : result;
}

static void find_result(const struct decoded *decoded, struct instruction *instruction)
{
	const ZydisDecodedOperand *first = decoded->operands;
	ZydisMnemonic mnemonic = decoded->head.mnemonic;
	uint64_t step = decoded->head.operand_width / 8;
	bool pops = mnemonic == ZYDIS_MNEMONIC_POP &&
		    !(first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		      number_of(first->reg.value) == X86_STACK_POINTER);

	if (!pops && mnemonic != ZYDIS_MNEMONIC_PUSH && mnemonic != ZYDIS_MNEMONIC_LEAVE) {
		find_arithmetic(decoded, instruction);
		return;
	}
	instruction->result_register = X86_STACK_POINTER;
	instruction->result = (struct formula){
		.left = term_of(mnemonic == ZYDIS_MNEMONIC_LEAVE ? ZYDIS_REGISTER_RBP
								 : ZYDIS_REGISTER_RSP),
		.constant = mnemonic == ZYDIS_MNEMONIC_PUSH ? -step : step,
		.bits = 64,
	};
}

bool decode_x86_64(const uint8_t *bytes, size_t size, uint64_t address,
		   struct instruction *instruction)
{
	ZydisDecoder decoder;
	struct decoded decoded;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(
		    ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.head, decoded.operands)))
		return false;
	decoded.end = address + decoded.head.length;
	*instruction = (struct instruction){ decoded.head.length, flow_of(&decoded),
					     .written = find_written(&decoded) };
	if (instruction->flow != FLOW_NEXT) {
		find_target(&decoded, instruction);
		return true;
	}
	find_access(&decoded, instruction);
	find_result(&decoded, instruction);
	return true;
}
