#include <Zydis/Zydis.h>

#include "patch/x86_64/instruction.h"
#include "unit.h"

enum {
	ROUNDS = 300000,
	ADDRESS = 0x400000
};

static uint64_t relative_target(const ZydisDecodedInstruction *decoded,
				const ZydisDecodedOperand *operands)
{
	ZyanU64 target = 0;

	for (const ZydisDecodedOperand *at = operands; at < operands + decoded->operand_count; at++)
		if ((at->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && at->imm.is_relative) ||
		    (at->type == ZYDIS_OPERAND_TYPE_MEMORY && at->mem.base == ZYDIS_REGISTER_RIP))
			ZydisCalcAbsoluteAddress(decoded, at, ADDRESS, &target);
	return target;
}

static void check_against_zydis(struct decoder *decoder, const ZydisDecoder *zydis,
				const uint8_t *bytes, size_t size)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	struct instruction instruction;
	bool valid = ZYAN_SUCCESS(ZydisDecoderDecodeFull(zydis, bytes, size, &decoded, operands));

	assert_int_equal(decode(decoder, bytes, size, ADDRESS, &instruction), valid);
	if (!valid)
		return;
	assert_int_equal(instruction.size, decoded.length);
	if (instruction.operation != OPERATION_PINNED && decoded.address_width == 64)
		assert_int_equal(instruction.target, relative_target(&decoded, operands));
}

// Each round keeps the start of the last one's bytes, so that it often meets a remembered shape.
// There are enough rounds to fill the decoder's memory.
static void remembered_shapes_agree_with_a_full_decoding(void **state)
{
	AUTO_DESTROY(decoder) struct decoder *decoder = decoder_create();
	uint8_t bytes[INSTRUCTION_SIZE_LIMIT] = { 0 };
	uint64_t seed = 1;
	ZydisDecoder zydis;

	ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (int round = 0; round < ROUNDS; round++) {
		for (size_t i = random_below(&seed, 4); i < sizeof(bytes); i++)
			bytes[i] = (uint8_t)random_next(&seed);
		check_against_zydis(decoder, &zydis, bytes, sizeof(bytes));
		check_against_zydis(decoder, &zydis, bytes, 1 + random_below(&seed, sizeof(bytes)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(remembered_shapes_agree_with_a_full_decoding),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
