// The groups and the names of their fields are those of the A64 encoding index in Arm's manual.
#include "base/memory.h"
#include "memory/timer/instruction.h"

enum {
	WORD_SIZE = 4,
	ZERO_REGISTER = 31,
	ADDRESS_BITS = 56, // the top byte is a tag
	PAGE_SHIFT = 12,
};

struct word {
	uint32_t bits;
	uint64_t address;
};

static unsigned field(struct word word, unsigned high, unsigned low)
{
	return word.bits >> low & ((2u << (high - low)) - 1);
}

static bool flag(struct word word, unsigned bit)
{
	return field(word, bit, bit);
}

static uint64_t signed_field(struct word word, unsigned high, unsigned low)
{
	uint64_t sign = UINT64_C(1) << (high - low);

	return (field(word, high, low) ^ sign) - sign;
}

static unsigned rt(struct word word)
{
	return field(word, 4, 0);
}

static unsigned rn(struct word word)
{
	return field(word, 9, 5);
}

static unsigned rm(struct word word)
{
	return field(word, 20, 16);
}

// These two are for where register 31 is zero, and not the stack pointer.
static uint32_t bit_of(unsigned number)
{
	return number >= ZERO_REGISTER ? 0 : UINT32_C(1) << number;
}

static struct term general(unsigned number, unsigned bits, unsigned shift)
{
	return (struct term){ (uint8_t)number, number == ZERO_REGISTER ? 0 : (uint8_t)bits,
			      (uint8_t)shift };
}

static void set_access(struct instruction *instruction, enum memory_op op, unsigned size,
		       unsigned base, uint64_t offset)
{
	instruction->op = op;
	instruction->access_size = (uint8_t)size;
	instruction->address = (struct formula){ .left = whole_register(base),
						 .constant = offset,
						 .bits = ADDRESS_BITS };
}

static enum memory_op load_if(bool is_load)
{
	return is_load ? MEMORY_OP_LOAD : MEMORY_OP_STORE;
}

// If it also loads its base, the architecture does not say which value that gets.
static void write_back(struct instruction *instruction, unsigned base, struct term index,
		       uint64_t offset)
{
	if (instruction->written >> base & 1)
		return;
	instruction->written |= UINT32_C(1) << base;
	instruction->result_register = (uint8_t)base;
	instruction->result =
		(struct formula){ OPERATION_ADD, whole_register(base), index, offset, 64 };
}

static void decode_literal(struct word word, struct instruction *instruction)
{
	unsigned opc = field(word, 31, 30);
	bool is_vector = flag(word, 26);

	if (opc == 3)
		return;
	set_access(instruction, MEMORY_OP_LOAD, is_vector ? 4u << opc : 4u << (opc & 1), 0,
		   word.address + 4 * signed_field(word, 23, 5));
	instruction->address.left = (struct term){ 0 };
	instruction->written = is_vector ? 0 : bit_of(rt(word));
}

// Exclusive and ordered accesses, and compare-and-swap.
static void decode_exclusive(struct word word, struct instruction *instruction)
{
	bool is_ordered = flag(word, 23), is_load = flag(word, 22), is_double = flag(word, 21);
	bool is_pair = is_double && !is_ordered;
	bool swaps = is_double && (is_ordered || !flag(word, 31));
	unsigned size = is_pair ? 8u << field(word, 30, 30) : 1u << field(word, 31, 30);

	set_access(instruction, swaps ? MEMORY_OP_UPDATE : load_if(is_load), size, rn(word), 0);
	instruction->is_locked = swaps || !is_ordered;
	if (swaps)
		instruction->written = bit_of(rm(word)) | (is_pair ? bit_of(rm(word) + 1) : 0);
	else if (is_load)
		instruction->written =
			bit_of(rt(word)) | (is_pair ? bit_of(field(word, 14, 10)) : 0);
	else if (!is_ordered)
		instruction->written = bit_of(rm(word));
}

static void decode_pair(struct word word, struct instruction *instruction)
{
	unsigned opc = field(word, 31, 30), mode = field(word, 24, 23);
	bool is_vector = flag(word, 26), is_load = flag(word, 22);
	bool sets_tag = opc == 1 && !is_vector && !is_load;
	unsigned size = sets_tag ? 8 : 4u << (is_vector ? opc - (opc == 3) : opc >> 1);
	uint64_t offset = signed_field(word, 21, 15) * (sets_tag ? 16 : size);

	set_access(instruction, load_if(is_load), 2 * size, rn(word), mode == 1 ? 0 : offset);
	if (is_load && !is_vector)
		instruction->written = bit_of(rt(word)) | bit_of(field(word, 14, 10));
	if (mode & 1)
		write_back(instruction, rn(word), (struct term){ 0 }, offset);
}

static unsigned scale_of(struct word word)
{
	return flag(word, 26) && flag(word, 23) ? 4 : field(word, 31, 30);
}

// What all forms for one register share. A prefetch is among them.
static void set_single(struct word word, struct instruction *instruction, uint64_t offset)
{
	bool is_vector = flag(word, 26);
	bool is_load = is_vector ? flag(word, 22) : field(word, 23, 22);

	if (!is_vector && field(word, 31, 30) == 3 && flag(word, 23))
		return;
	set_access(instruction, load_if(is_load), 1u << scale_of(word), rn(word), offset);
	instruction->written = is_load && !is_vector ? bit_of(rt(word)) : 0;
}

static void decode_scaled(struct word word, struct instruction *instruction)
{
	set_single(word, instruction, field(word, 21, 10) << scale_of(word));
}

static void decode_unscaled(struct word word, struct instruction *instruction)
{
	unsigned mode = field(word, 11, 10);
	uint64_t offset = signed_field(word, 20, 12);

	set_single(word, instruction, mode == 1 ? 0 : offset);
	if (mode & 1)
		write_back(instruction, rn(word), (struct term){ 0 }, offset);
}

static void decode_indexed(struct word word, struct instruction *instruction)
{
	set_single(word, instruction, 0);
	instruction->address.right =
		general(rm(word), flag(word, 13) ? 64 : 32, flag(word, 12) ? scale_of(word) : 0);
	instruction->address.right.is_signed = flag(word, 15);
}

static void decode_atomic(struct word word, struct instruction *instruction)
{
	enum {
		SWAP = 8,
		ACQUIRING_LOAD = 12
	};
	unsigned opc = field(word, 15, 12);

	instruction->written =
		opc <= SWAP || opc == ACQUIRING_LOAD ? bit_of(rt(word)) : ALL_REGISTERS;
	if (instruction->written == ALL_REGISTERS)
		return;
	set_access(instruction, opc == ACQUIRING_LOAD ? MEMORY_OP_LOAD : MEMORY_OP_UPDATE,
		   1u << field(word, 31, 30), rn(word), 0);
	instruction->is_locked = opc != ACQUIRING_LOAD;
}

static unsigned size_of_structures(struct word word)
{
	static const uint8_t registers[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	unsigned scale = field(word, 15, 14), size = field(word, 11, 10);

	if (!flag(word, 24))
		return registers[field(word, 15, 12)] * (flag(word, 30) ? 16u : 8u);
	return (2 * field(word, 13, 13) + field(word, 21, 21) + 1)
	       << (scale == 3 ? size : scale + (scale == 2 && size == 1));
}

static void decode_structures(struct word word, struct instruction *instruction)
{
	unsigned size = size_of_structures(word);

	set_access(instruction, load_if(flag(word, 22)), size, rn(word), 0);
	if (flag(word, 23))
		write_back(instruction, rn(word), general(rm(word), 64, 0),
			   rm(word) == ZERO_REGISTER ? size : 0);
}

// Its addresses depend on the vectors' length, on predicates, and often on vectors.
static void decode_scalable(struct word word, struct instruction *instruction)
{
	instruction->op = load_if(field(word, 30, 29) != 3);
}

static void decode_scalable_prefetch(struct word word, struct instruction *instruction)
{
	instruction->op = MEMORY_OP_UNKNOWN;
}

static void decode_zeroing(struct word word, struct instruction *instruction)
{
	set_access(instruction, MEMORY_OP_STORE, 0, rt(word), 0);
	instruction->address.left = general(rt(word), 64, 0);
}

static void set_branch(struct instruction *instruction, enum flow flow, struct word word,
		       uint64_t words)
{
	instruction->flow = flow;
	instruction->target =
		(struct formula){ .constant = word.address + WORD_SIZE * words, .bits = 64 };
}

static void decode_jump(struct word word, struct instruction *instruction)
{
	set_branch(instruction, flag(word, 31) ? FLOW_CALL : FLOW_JUMP, word,
		   signed_field(word, 25, 0));
}

static void decode_conditional(struct word word, struct instruction *instruction)
{
	set_branch(instruction, FLOW_CONDITIONAL, word, signed_field(word, 23, 5));
}

static void decode_bit_test(struct word word, struct instruction *instruction)
{
	set_branch(instruction, FLOW_CONDITIONAL, word, signed_field(word, 18, 5));
}

static void decode_indirect(struct word word, struct instruction *instruction)
{
	static const enum flow flows[] = { FLOW_INDIRECT_JUMP, FLOW_CALL, FLOW_END, FLOW_END };

	instruction->flow = flows[field(word, 22, 21)];
	instruction->target = (struct formula){ .left = general(rn(word), 64, 0), .bits = 64 };
}

static void decode_exception(struct word word, struct instruction *instruction)
{
	instruction->flow = FLOW_CALL;
}

static unsigned width_of(struct word word)
{
	return flag(word, 31) ? 64 : 32;
}

static void set_result(struct instruction *instruction, uint32_t written, struct formula result)
{
	instruction->written = written;
	if (!written)
		return;
	instruction->result_register = (uint8_t)__builtin_ctz(written);
	instruction->result = result;
}

static void decode_relative(struct word word, struct instruction *instruction)
{
	unsigned shift = flag(word, 31) ? PAGE_SHIFT : 0;
	uint64_t offset = signed_field(word, 23, 5) << 2 | field(word, 30, 29);

	set_result(instruction, bit_of(rt(word)),
		   (struct formula){ .constant = ((word.address >> shift) + offset) << shift,
				     .bits = 64 });
}

static void decode_add_constant(struct word word, struct instruction *instruction)
{
	uint64_t amount = field(word, 21, 10) << (flag(word, 22) ? 12 : 0);

	set_result(instruction, flag(word, 29) ? bit_of(rt(word)) : UINT32_C(1) << rt(word),
		   (struct formula){ .left = whole_register(rn(word)),
				     .constant = flag(word, 30) ? -amount : amount,
				     .bits = (uint8_t)width_of(word) });
}

static void decode_add_shifted(struct word word, struct instruction *instruction)
{
	set_result(instruction, bit_of(rt(word)),
		   (struct formula){ flag(word, 30) ? OPERATION_SUBTRACT : OPERATION_ADD,
				     general(rn(word), 64, 0),
				     general(rm(word), 64, field(word, 15, 10)), 0,
				     (uint8_t)width_of(word) });
}

static void decode_move(struct word word, struct instruction *instruction)
{
	set_result(instruction, bit_of(rt(word)),
		   (struct formula){ .left = general(rm(word), 64, 0),
				     .bits = (uint8_t)width_of(word) });
}

// The shifts by a constant, the extensions and the extraction of bits are all this.
static void decode_bit_field(struct word word, struct instruction *instruction)
{
	unsigned width = width_of(word), rotation = field(word, 21, 16), top = field(word, 15, 10);
	bool extracts = top >= rotation;
	struct formula result = {
		extracts ? OPERATION_SHIFT_RIGHT : OPERATION_ADD,
		general(rn(word), top + 1, extracts ? 0 : (width - rotation) & 63),
		.constant = extracts ? rotation : 0,
		.bits = (uint8_t)width,
	};

	result.left.is_signed = !flag(word, 30);
	set_result(instruction, bit_of(rt(word)), result);
}

static void decode_computation(struct word word, struct instruction *instruction)
{
	instruction->written = UINT32_C(1) << rt(word);
}

static const struct group {
	uint32_t mask, bits;
	void (*decode)(struct word word, struct instruction *instruction);
} groups[] = {
	{ 0x3b000000, 0x39000000, decode_scaled },
	{ 0x3b200000, 0x38000000, decode_unscaled },
	{ 0x3f200c00, 0x19000000, decode_unscaled }, // with acquire or release
	{ 0x3b200c00, 0x38200800, decode_indexed },
	{ 0x3f200c00, 0x38200000, decode_atomic },
	{ 0x3a000000, 0x28000000, decode_pair },
	{ 0x3f000000, 0x08000000, decode_exclusive },
	{ 0x3b000000, 0x18000000, decode_literal },
	{ 0xbe000000, 0x0c000000, decode_structures },
	{ 0xbfa08010, 0x84200000, decode_scalable_prefetch },
	{ 0xffc08010, 0x85c00000, decode_scalable_prefetch },
	{ 0xfe60c010, 0x8400c000, decode_scalable_prefetch },
	{ 0xffe08010, 0xc4608000, decode_scalable_prefetch },
	{ 0xfe60e010, 0xc400e000, decode_scalable_prefetch },
	{ 0x9e000000, 0x84000000, decode_scalable },
	{ 0xffffffe0, 0xd50b7420, decode_zeroing },
	{ 0x7c000000, 0x14000000, decode_jump },
	{ 0xff000000, 0x54000000, decode_conditional },
	{ 0x7e000000, 0x34000000, decode_conditional },
	{ 0x7e000000, 0x36000000, decode_bit_test },
	{ 0xfe800000, 0xd6000000, decode_indirect },
	{ 0xff000000, 0xd4000000, decode_exception },
	{ 0x1f000000, 0x10000000, decode_relative },
	{ 0x1f800000, 0x11000000, decode_add_constant },
	{ 0x1fe00000, 0x0b000000, decode_add_shifted },
	{ 0x7fe0ffe0, 0x2a0003e0, decode_move },
	{ 0x3f800000, 0x13000000, decode_bit_field },
	{ 0x1c000000, 0x10000000, decode_computation }, // with a constant
	{ 0x0e000000, 0x0a000000, decode_computation }, // with registers
	{ 0x0e000000, 0x0e000000, decode_computation }, // with vectors
};

bool decode_aarch64(const uint8_t *bytes, size_t size, uint64_t address,
		    struct instruction *instruction)
{
	struct word word = { 0, address };

	if (size < WORD_SIZE)
		return false;
	for (unsigned i = 0; i < WORD_SIZE; i++)
		word.bits |= (uint32_t)bytes[i] << 8 * i;
	*instruction = (struct instruction){ WORD_SIZE };
	for (size_t i = 0; i < ARRAY_LENGTH(groups); i++)
		if ((word.bits & groups[i].mask) == groups[i].bits) {
			groups[i].decode(word, instruction);
			return true;
		}
	instruction->written = ALL_REGISTERS;
	return true;
}
