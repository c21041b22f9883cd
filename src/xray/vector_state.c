#include "xray/vector_state.h"

#include <cpuid.h>

enum {
	XSAVE_LEAF = 0xd,
	XGETBV_TELLS_USE = 1 << 2,
	FIRST_EXTENDED_PART = 2,
	LEGACY_AND_HEADER_SIZE = 576,

	PARTS_X87_AND_SSE = 3,
	PART_AVX = 1 << 2,
	PARTS_AVX512 = 7 << 5,
	PART_APX = 1 << 19
};

_Atomic uint32_t weft_xray_state_parts, weft_xray_state_size, weft_xray_upper_test;

static uint32_t enabled_parts(void)
{
	uint32_t a, b, c, d;

	__cpuid(1, a, b, c, d);
	if (!(c & bit_OSXSAVE))
		return 0;
	__asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
	return a;
}

// Looking at the registers is quickest, but one 512-bit instruction slows some of Intel's cores for
// a while. Those answer XGETBV quickly, and AMD's do not.
static uint32_t choose_upper_test(uint32_t parts)
{
	uint32_t a, b, c, d;

	if (!(parts & PARTS_AVX512))
		return parts & PART_AVX ? UPPER_TEST_YMM : UPPER_TEST_NONE;
	__cpuid(0, a, b, c, d);
	if (b != signature_INTEL_ebx)
		return UPPER_TEST_ZMM;
	__cpuid_count(XSAVE_LEAF, 1, a, b, c, d);
	return a & XGETBV_TELLS_USE ? UPPER_TEST_XGETBV : UPPER_TEST_ZMM;
}

void weft_xray_examine_cpu(void)
{
	if (weft_xray_state_size)
		return;
	uint32_t parts = enabled_parts() & (PARTS_X87_AND_SSE | PART_AVX | PARTS_AVX512 | PART_APX);
	uint32_t total = LEGACY_AND_HEADER_SIZE, a, b, c, d;

	for (int part = FIRST_EXTENDED_PART; parts >> part; part++) {
		if (!(parts >> part & 1))
			continue;
		__cpuid_count(XSAVE_LEAF, part, a, b, c, d); // its size and offset
		if (a + b > total)
			total = a + b;
	}
	weft_xray_upper_test = choose_upper_test(parts);
	weft_xray_state_parts = parts;
	weft_xray_state_size = total;
}
