// Inputs that get further than random bytes: likely packets over likely code.
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "pt_fuzzer.h"

// In these, "." is a 0, "?" any byte, and "*" one that may be the start of a function.
static const char *const instructions[] = {
	"\x90",
	"\xc3",
	"\xc3",
	"\x74?",
	"\x74.",
	"\xeb?",
	"\xe8?...",
	"\xe8?\xff\xff\xff",
	"\xff\xd0",
	"\xff\xd0",
	"\xff\xe0",
	"\x0f\x05",
	"\x48\xcf",
	"\xe8\x01...\xcc",
	"\x48\x89\x04\x24\xc3",
	"\xb8\x0f...\x0f\x05",
};
static const char *const packets[] = {
	"\x06",
	"\x04",
	"\x0e",
	"\x2d*.",
	"\x2d*.",
	"\x2d*.",
	"\x2d?.",
	"\x2d?.",
	"\x6d*....\xff",
	"\x6d*?....",
	"\x31*.",
	"\x01",
	"\x01\x31?.",
	"\x3d*.\x01\x31*.",
	"\x3d*.\x6d*....\xff",
	"\x99\x22\x3d*.\x2d?.",
	"\x19?......",
	"\x19???....",
	"\x02\x73??.?.",
	"\x59?",
	"\x0b",
	"\x02\x03?.",
	"\x02\xf3\x3d?.",
	(FUZZ_PIECE "?\x19?......\x3d*.\x02\x23"),
	"?",
};

static size_t below(unsigned *seed, size_t limit)
{
	return (size_t)rand_r(seed) % limit;
}

static void put_pattern(struct buffer *input, const char *pattern, unsigned *seed)
{
	for (; *pattern; pattern++) {
		uint8_t byte =
			*pattern == '?' || *pattern == '*' ? below(seed, 256) : (uint8_t)*pattern;

		buffer_put_u8(input, *pattern == '.' ? 0 : *pattern == '*' ? byte & 0xf0 : byte);
	}
}

static void put_code(struct buffer *input, unsigned *seed)
{
	while (input->size < FUZZ_CODE_OFFSET)
		put_pattern(input, "?", seed);
	while (input->size < FUZZ_PACKETS_OFFSET)
		put_pattern(input, instructions[below(seed, ARRAY_LENGTH(instructions))], seed);
	input->size = FUZZ_PACKETS_OFFSET;
	put_pattern(input, "\x02\x23\x31*.", seed);
}

void pt_fuzz_extend(struct buffer *input, unsigned *seed)
{
	if (input->size < FUZZ_PACKETS_OFFSET)
		put_code(input, seed);
	for (size_t count = below(seed, 200); count--;)
		put_pattern(input, packets[below(seed, ARRAY_LENGTH(packets))], seed);
}

// libFuzzer calls the second, and has the first.
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t size_max);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed)
{
	CLEANUP(buffer_deinit) struct buffer input = { 0 };

	if (size >= FUZZ_PACKETS_OFFSET && below(&seed, 4))
		return LLVMFuzzerMutate(data, size, size_max);
	buffer_put(&input, data, below(&seed, size + 1));
	pt_fuzz_extend(&input, &seed);
	size = smaller(input.size, size_max);
	memcpy(data, input.bytes, size);
	return size;
}
