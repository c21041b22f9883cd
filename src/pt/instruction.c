#include "pt/instruction.h"

#include <string.h>

void pt_instruction_decoder_init(ZydisDecoder *decoder)
{
	ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
}

static bool is_conditional(const ZydisDecodedInstruction *decoded)
{
	uint8_t opcode = decoded->opcode;

	if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return false;
	if (decoded->opcode_map == ZYDIS_OPCODE_MAP_0F)
		return (opcode & 0xf0) == 0x80;
	return decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
	       ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0);
}

static enum pt_operation classify(const ZydisDecodedInstruction *decoded)
{
	enum {
		THROUGH_OPERAND = 0xff,
		FAR_CALL_EXTENSION = 3,
		FIRST_FAR_RETURN = 0xca,
	};

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return decoded->opcode == THROUGH_OPERAND ? PT_OPERATION_INDIRECT_JUMP
							  : PT_OPERATION_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		if (decoded->opcode != THROUGH_OPERAND)
			return PT_OPERATION_CALL;
		return decoded->raw.modrm.reg == FAR_CALL_EXTENSION ? PT_OPERATION_FAR_CALL
								    : PT_OPERATION_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return decoded->opcode >= FIRST_FAR_RETURN ? PT_OPERATION_FAR_RETURN
							   : PT_OPERATION_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_VMCALL:
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return PT_OPERATION_FAR_CALL;
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
		return PT_OPERATION_FAR_RETURN;
	default:
		return is_conditional(decoded) ? PT_OPERATION_CONDITIONAL : PT_OPERATION_PLAIN;
	}
}

// FRED's eretu and erets are newer than Zydis 4.0, which takes them for clac with a prefix.
static bool is_event_return(const uint8_t *bytes, size_t size)
{
	return size >= 4 && (bytes[0] & 0xfe) == 0xf2 && memcmp(bytes + 1, "\x0f\x01\xca", 3) == 0;
}

struct pt_instruction pt_instruction_at(const ZydisDecoder *decoder, struct code_image *image,
					uint64_t address)
{
	ZydisDecodedInstruction decoded;
	const uint8_t *bytes = NULL;
	size_t size = code_image_bytes(image, address, ZYDIS_MAX_INSTRUCTION_LENGTH, &bytes);

	if (!size)
		return (struct pt_instruction){ PT_OPERATION_MISSING, address };
	if (is_event_return(bytes, size))
		return (struct pt_instruction){ PT_OPERATION_FAR_RETURN, address + 4 };
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, NULL, bytes, size, &decoded)))
		return (struct pt_instruction){ PT_OPERATION_INVALID, address };

	struct pt_instruction instruction = { classify(&decoded), address + decoded.length };

	instruction.target = instruction.end + (uint64_t)decoded.raw.imm[0].value.s;
	return instruction;
}

// NULL unless all `size` are there.
static const uint8_t *bytes_before(struct code_image *image, uint64_t start, uint64_t address,
				   size_t size)
{
	const uint8_t *bytes = NULL;

	if (address < start || address - start < size)
		return NULL;
	return code_image_bytes(image, address - size, size, &bytes) == size ? bytes : NULL;
}

// mov %REG,(%rsp)
bool pt_follows_store_of_return(struct code_image *image, uint64_t start, uint64_t address)
{
	const uint8_t *bytes = bytes_before(image, start, address, 4);

	return bytes && (bytes[0] & 0xfb) == 0x48 && bytes[1] == 0x89 &&
	       (bytes[2] & 0xc7) == 0x04 && bytes[3] == 0x24;
}

// mov $15,%eax, or the end of mov $15,%rax
bool pt_follows_choice_of_sigreturn(struct code_image *image, uint64_t start, uint64_t address)
{
	const uint8_t *bytes = bytes_before(image, start, address, 5);

	return bytes && (bytes[0] == 0xb8 || bytes[0] == 0xc0) &&
	       memcmp(bytes + 1, "\x0f\0\0\0", 4) == 0;
}

bool pt_is_speculation_trap(struct code_image *image, uint64_t address)
{
	const uint8_t *bytes = NULL;
	size_t size = code_image_bytes(image, address, 2, &bytes);

	return (size >= 1 && bytes[0] == 0xcc) || (size == 2 && memcmp(bytes, "\xf3\x90", 2) == 0);
}
