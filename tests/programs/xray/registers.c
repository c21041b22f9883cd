// Passes through each kind of sled with every register set, under a handler that changes them.
// It does so for this CPU, and then plays each lesser one.
#include <assert.h>
#include <cpuid.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../../include/weft/xray.h"
#include "xray/vector_state.h"

enum {
	ARITHMETIC_FLAGS = 0x8d5,
	XGETBV_TELLS_USE = 4
};

struct registers {
	uint8_t vectors[32][64];
	uint64_t masks[8], general[15], flags;
} before, after, junk;
long double x87_before[2], x87_after[2];
int cpu_width, used_width, uses_x87, handled, misaligned, x87_overflowed;

typedef void routine(void);

routine entry_sled, exit_sled, tail_sled, argument_sled, custom_sled, typed_sled, scramble;
void pass_through(routine *sled, long misalignment);

static unsigned short seed[3] = { 1, 2, 3 };

static void fill(struct registers *registers)
{
	for (size_t i = 0; i < sizeof(*registers); i++)
		((uint8_t *)registers)[i] = nrand48(seed);
	registers->flags &= ARITHMETIC_FLAGS;
}

static void check_pass(routine *sled, int wide_register, long misalignment)
{
	static const uint8_t zeros[64];
	bool is_event = sled == custom_sled || sled == typed_sled;

	fill(&before);
	// One bit in one upper part must be enough to be noticed.
	for (int i = 0; i < 16; i++)
		memset(before.vectors[i] + 16, 0, 48);
	if (used_width > 16)
		before.vectors[wide_register][16 + nrand48(seed) % (used_width - 16)] = 0x80;
	fill(&junk);
	x87_before[0] = nrand48(seed) / 3.0L;
	x87_before[1] = nrand48(seed) / 7.0L;
	handled = 0;
	pass_through(sled, misalignment);
	assert(handled == 1 && !misaligned && !x87_overflowed);
	assert(memcmp(before.general, after.general, sizeof(before.general)) == 0);
	assert((after.flags & ARITHMETIC_FLAGS) == before.flags);
	assert(!uses_x87 || (x87_after[0] == x87_before[0] && x87_after[1] == x87_before[1]));
	for (int i = 0; i < 16; i++) {
		assert(memcmp(before.vectors[i], after.vectors[i], used_width) == 0);
		assert(memcmp(zeros, after.vectors[i] + used_width, cpu_width - used_width) == 0);
	}
	if (is_event && used_width == 64) {
		assert(memcmp(before.vectors, after.vectors, sizeof(before.vectors)) == 0);
		for (int i = 0; i < 8; i++)
			assert((uint16_t)before.masks[i] == (uint16_t)after.masks[i]);
	}
}

static void check_cpu(int width, uint32_t upper_test)
{
	routine *sleds[] = { exit_sled,  custom_sled, typed_sled,
			     entry_sled, tail_sled,   argument_sled };

	cpu_width = width;
	weft_xray_upper_test = upper_test;
	for (used_width = 16; used_width <= cpu_width; used_width *= 2)
		for (uses_x87 = 0; uses_x87 < 2; uses_x87++)
			for (int sled = 0; sled < (uses_x87 ? 3 : 6); sled++)
				for (int i = 0; i < 128; i++)
					check_pass(sleds[sled], i % 16, i / 16 * 8);
}

int main(void)
{
	int width = __builtin_cpu_supports("avx512f") ? 64
		    : __builtin_cpu_supports("avx")   ? 32
						      : 16;
	unsigned a, b, c, d;

	__xray_set_handler((void *)scramble);
	__xray_set_customevent_handler((void *)scramble);
	__xray_set_typedevent_handler((void *)scramble);
	assert(__xray_patch() == SUCCESS);
	check_cpu(width, weft_xray_upper_test);
	if (width == 64)
		check_cpu(64, UPPER_TEST_ZMM);
	if (width >= 32 && __get_cpuid_count(0xd, 1, &a, &b, &c, &d) && a & XGETBV_TELLS_USE)
		check_cpu(width, UPPER_TEST_XGETBV);
	if (width >= 32)
		check_cpu(32, UPPER_TEST_YMM);
	weft_xray_state_parts = 0;
	check_cpu(16, UPPER_TEST_NONE);
	puts("ok");
	return 0;
}
