#include "patch/x86_64/operands.h"

enum {
	LOOK_BACK_LIMIT = 32
};

bool decode_operands(const struct instruction *instruction, struct full_instruction *full)
{
	ZydisDecoder zydis;

	ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis, instruction->bytes, instruction->size,
						   &full->decoded, full->operands));
}

ZydisRegister whole_register(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return ZYDIS_REGISTER_NONE;
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
}

bool writes_register(const struct full_instruction *full, ZydisRegister whole)
{
	for (size_t i = 0; i < full->decoded.operand_count; i++)
		if ((full->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
		    whole_register(&full->operands[i]) == whole)
			return true;
	return false;
}

enum jump_source jump_source_at(const struct code *code, uint32_t index)
{
	struct full_instruction full;

	if (!decode_operands(&code->instructions.items[index], &full))
		return JUMP_UNTRACED;
	ZydisRegister holder = whole_register(&full.operands[0]);

	for (int looked = 0; holder && index-- && looked < LOOK_BACK_LIMIT; looked++) {
		const struct instruction *before = &code->instructions.items[index];

		if (!instruction_falls_through(before) || !decode_operands(before, &full))
			break;
		if (instruction_is_call(before) && holder == ZYDIS_REGISTER_RAX)
			return JUMP_LOADED;
		if (!writes_register(&full, holder))
			continue;
		if (full.decoded.mnemonic == ZYDIS_MNEMONIC_MOV)
			holder = whole_register(&full.operands[1]);
		else if (full.decoded.mnemonic == ZYDIS_MNEMONIC_POP ||
			 (before->takes_address && before->relative_size))
			return JUMP_LOADED;
		else
			return JUMP_CALCULATED;
	}
	return holder ? JUMP_UNTRACED : JUMP_LOADED;
}
