// Zydis decodes each shape of instruction once. The prefixes, opcode, ModRM and SIB decide all
// that is kept here except the target, and a program repeats a few thousand such heads over and
// over, so they are remembered in a trie.
#include "patch/x86_64/instruction.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "base/memory.h"
#include "base/vector.h"

// A link is 0 where nothing is known, a node's index, or a shape's index plus SHAPE_LINK.
enum {
	SHAPE_LINK = 0x8000,
	NODE_LIMIT = 8192
};

struct trie_node {
	uint16_t links[256];
};

struct decoder {
	ZydisDecoder zydis;
	struct trie_node *nodes; // the first is the root
	size_t node_count;
	VECTOR(struct instruction) shapes; // without bytes, address or target
};

struct decoder *decoder_create(void)
{
	struct decoder *decoder = NEW(struct decoder);

	ZydisDecoderInit(&decoder->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder->zydis, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	decoder->nodes = xreallocarray(NULL, NODE_LIMIT, sizeof(struct trie_node));
	decoder->nodes[decoder->node_count++] = (struct trie_node){ 0 };
	return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
	free(decoder->nodes);
	VECTOR_DEINIT(&decoder->shapes);
	free(decoder);
}

enum {
	MODRM_REGISTER = 3,
	RM_SIB = 4,
	RM_RIP = 5,
	SIB_NO_INDEX = 4,
	REGISTER_RSP = 4,
	OPCODE_INT3 = 0xcc,
	OPCODE_LONG_NOP = 0x1f,
	OPCODE_NOP = 0x90,
};

static bool is_rip_relative(const ZydisDecodedInstruction *decoded)
{
	return (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && decoded->raw.modrm.mod == 0 &&
	       decoded->raw.modrm.rm == RM_RIP && decoded->raw.disp.size;
}

static enum operation indirect_jump_operation(const ZydisDecodedInstruction *decoded)
{
	bool has_index = decoded->raw.modrm.rm == RM_SIB &&
			 (decoded->raw.sib.index != SIB_NO_INDEX || decoded->raw.rex.X);

	return decoded->raw.modrm.mod == MODRM_REGISTER || has_index ? OPERATION_COMPUTED_JUMP
								     : OPERATION_POINTER_JUMP;
}

static enum operation direct_branch_operation(const ZydisDecodedInstruction *decoded)
{
	int row = decoded->opcode & 0xf0;

	if (decoded->mnemonic == ZYDIS_MNEMONIC_JMP)
		return OPERATION_JUMP;
	if (decoded->mnemonic == ZYDIS_MNEMONIC_CALL)
		return OPERATION_CALL;
	return row == 0x70 || row == 0x80 ? OPERATION_CONDITIONAL_JUMP : OPERATION_ODD_BRANCH;
}

static enum operation operation_of(const ZydisDecodedInstruction *decoded)
{
	if (decoded->raw.imm[0].is_relative)
		return direct_branch_operation(decoded);
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return OPERATION_NOP;
	case ZYDIS_MNEMONIC_ENDBR64:
		return OPERATION_LANDING;
	case ZYDIS_MNEMONIC_JMP:
		return indirect_jump_operation(decoded);
	case ZYDIS_MNEMONIC_CALL:
		return OPERATION_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return OPERATION_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
		return OPERATION_SYSCALL;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_SYSENTER:
		return OPERATION_PINNED;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return OPERATION_TRAP;
	default:
		return is_rip_relative(decoded) && decoded->address_width != 64 ? OPERATION_PINNED
										: OPERATION_OTHER;
	}
}

static bool is_stack_based(const ZydisDecodedInstruction *decoded)
{
	return (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && !decoded->raw.rex.B &&
	       decoded->raw.modrm.rm == RM_SIB &&
	       (decoded->raw.modrm.mod == MODRM_REGISTER || decoded->raw.sib.base == REGISTER_RSP);
}

static bool may_fault(const ZydisDecodedInstruction *decoded)
{
	if (decoded->mnemonic == ZYDIS_MNEMONIC_DIV || decoded->mnemonic == ZYDIS_MNEMONIC_IDIV ||
	    decoded->meta.category == ZYDIS_CATEGORY_STRINGOP)
		return true;
	return (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) &&
	       decoded->raw.modrm.mod != MODRM_REGISTER && !is_rip_relative(decoded) &&
	       !is_stack_based(decoded) && decoded->mnemonic != ZYDIS_MNEMONIC_LEA &&
	       decoded->mnemonic != ZYDIS_MNEMONIC_NOP;
}

static uint8_t constant_size(const ZydisDecodedInstruction *decoded)
{
	uint8_t bits = decoded->raw.imm[0].size;

	if (!bits && !is_rip_relative(decoded))
		bits = decoded->raw.disp.size;
	return bits >= 32 && !decoded->raw.imm[0].is_relative ? bits / 8 : 0;
}

static struct instruction shape_of(const ZydisDecodedInstruction *decoded)
{
	struct instruction shape = {
		.operation = (uint8_t)operation_of(decoded),
		.size = decoded->length,
		.condition = decoded->opcode & 0x0f,
		.constant_size = constant_size(decoded),
		.modrm_offset = decoded->raw.modrm.offset,
		.takes_address = decoded->mnemonic == ZYDIS_MNEMONIC_LEA,
		.is_stack_based = is_stack_based(decoded),
		.may_fault = may_fault(decoded),
		.is_hint = decoded->opcode != OPCODE_NOP && decoded->opcode != OPCODE_LONG_NOP,
	};

	if (decoded->raw.imm[0].is_relative) {
		shape.relative_offset = decoded->raw.imm[0].offset;
		shape.relative_size = decoded->raw.imm[0].size / 8;
	} else if (is_rip_relative(decoded)) {
		shape.relative_offset = decoded->raw.disp.offset;
		shape.relative_size = decoded->raw.disp.size / 8;
	}
	return shape;
}

static size_t head_size(const ZydisDecodedInstruction *decoded)
{
	// A 3DNow! opcode comes last.
	if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return decoded->length;
	if (decoded->raw.disp.size)
		return decoded->raw.disp.offset;
	return decoded->raw.imm[0].size ? decoded->raw.imm[0].offset : decoded->length;
}

static void remember(struct decoder *decoder, const uint8_t *head, size_t size,
		     struct instruction *shape)
{
	uint16_t *link = &decoder->nodes[0].links[head[0]];

	if (decoder->node_count + size > NODE_LIMIT || decoder->shapes.count == SHAPE_LINK)
		return;
	for (size_t i = 1; i < size; i++) {
		if (!*link) {
			*link = (uint16_t)decoder->node_count++;
			decoder->nodes[*link] = (struct trie_node){ 0 };
		}
		link = &decoder->nodes[*link].links[head[i]];
	}
	*link = (uint16_t)(SHAPE_LINK + decoder->shapes.count);
	shape->shape = *link;
	VECTOR_PUSH(&decoder->shapes, *shape);
}

static __attribute__((noinline)) bool learn_shape(struct decoder *decoder, const uint8_t *bytes,
						  size_t size, struct instruction *shape)
{
	ZydisDecodedInstruction decoded;

	if (ZYAN_FAILED(
		    ZydisDecoderDecodeInstruction(&decoder->zydis, NULL, bytes, size, &decoded)))
		return false;
	*shape = shape_of(&decoded);
	remember(decoder, bytes, head_size(&decoded), shape);
	return true;
}

static bool find_shape(struct decoder *decoder, const uint8_t *bytes, size_t size,
		       struct instruction *shape)
{
	unsigned link = 0;

	for (size_t i = 0; i < size; i++) {
		link = decoder->nodes[link].links[bytes[i]];
		if (link >= SHAPE_LINK) {
			*shape = decoder->shapes.items[link - SHAPE_LINK];
			return shape->size <= size;
		}
		if (!link)
			return learn_shape(decoder, bytes, size, shape);
	}
	return false;
}

static int64_t read_distance(const uint8_t *field, size_t size)
{
	int32_t distance;

	if (size == 1)
		return (int8_t)field[0];
	if (size == 2)
		return (int16_t)(field[0] | field[1] << 8);
	memcpy(&distance, field, sizeof(distance));
	return distance;
}

static void place(struct instruction *instruction, const uint8_t *bytes, uint64_t address)
{
	instruction->bytes = bytes;
	instruction->address = address;
	if (instruction->relative_size)
		instruction->target = instruction_end(instruction) +
				      (uint64_t)read_distance(bytes + instruction->relative_offset,
							      instruction->relative_size);
}

bool decode(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
	    struct instruction *instruction)
{
	if (!find_shape(decoder, bytes, size, instruction))
		return false;
	place(instruction, bytes, address);
	return true;
}

void decode_again(const struct decoder *decoder, uint16_t shape, const uint8_t *bytes,
		  uint64_t address, struct instruction *instruction)
{
	*instruction = decoder->shapes.items[shape - SHAPE_LINK];
	place(instruction, bytes, address);
}

uint64_t instruction_constant(const struct instruction *instruction)
{
	uint64_t constant = 0;

	memcpy(&constant, instruction->bytes + instruction->size - instruction->constant_size,
	       instruction->constant_size);
	return constant;
}

bool instruction_is_padding(const struct instruction *instruction)
{
	return instruction->operation == OPERATION_NOP || instruction->bytes[0] == OPCODE_INT3;
}

bool instruction_ends_function(const struct instruction *instruction)
{
	return !instruction_falls_through(instruction) || instruction_is_call(instruction) ||
	       instruction->bytes[0] == OPCODE_INT3;
}

bool instruction_falls_through(const struct instruction *instruction)
{
	switch (instruction->operation) {
	case OPERATION_JUMP:
	case OPERATION_COMPUTED_JUMP:
	case OPERATION_POINTER_JUMP:
	case OPERATION_RETURN:
	case OPERATION_TRAP:
		return false;
	default:
		return true;
	}
}

bool instruction_is_movable(const struct instruction *instruction)
{
	switch (instruction->operation) {
	case OPERATION_LANDING:
	case OPERATION_ODD_BRANCH:
	case OPERATION_CALL:
	case OPERATION_INDIRECT_CALL:
	case OPERATION_SYSCALL:
	case OPERATION_PINNED:
	case OPERATION_TRAP:
		return false;
	default:
		return true;
	}
}
