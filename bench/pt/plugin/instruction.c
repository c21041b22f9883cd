#include "instruction.h"

#include <Zydis/Zydis.h>

#include "run.h"

static enum kind kind_of(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *first)
{
	bool is_direct = decoded->raw.imm[0].is_relative;

	if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return FAR;
	if (decoded->meta.isa_ext == ZYDIS_ISA_EXT_RTM)
		return PLAIN;
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return CONDITIONAL;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return is_direct ? JUMP : INDIRECT_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return is_direct ? CALL : INDIRECT_CALL;
	case ZYDIS_CATEGORY_RET:
		return decoded->mnemonic == ZYDIS_MNEMONIC_RET ? RETURN : FAR;
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSRET:
	case ZYDIS_CATEGORY_INTERRUPT:
		return FAR;
	default:
		break;
	}
	bool writes_cr3 = decoded->mnemonic == ZYDIS_MNEMONIC_MOV &&
			  first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			  first->reg.value == ZYDIS_REGISTER_CR3;

	return writes_cr3 ? MOVE_TO_CR3 : PLAIN;
}

// NULL for what cannot run: an invalid instruction, or the part of one that lies before the end of
// a page, which QEMU lists and then leaves to the next block.
static struct instruction *classify(const struct qemu_plugin_insn *source)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, qemu_plugin_insn_data(source),
					       qemu_plugin_insn_size(source), &decoded, operands)))
		return NULL;
	struct instruction *instruction = allocate(sizeof(*instruction));

	instruction->address = qemu_plugin_insn_vaddr(source);
	instruction->end = instruction->address + decoded.length;
	instruction->kind = kind_of(&decoded, &operands[0]);
	instruction->target = decoded.raw.imm[0].is_relative
				      ? instruction->end + (uint64_t)decoded.raw.imm[0].value.s
				      : instruction->end;
	return instruction;
}

void instrument(struct qemu_plugin_tb *block, void (*reached)(unsigned cpu, void *instruction))
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *source = qemu_plugin_tb_get_insn(block, i);
		struct instruction *instruction = classify(source);

		if (instruction)
			qemu_plugin_register_vcpu_insn_exec_cb(
				source, reached, QEMU_CALLBACK_READS_NO_REGISTERS, instruction);
	}
}
