// What the trampolines must know of the CPU to keep its vector registers.
#pragma once

// How to learn whether the upper parts of the first 16 vector registers hold anything.
#define UPPER_TEST_NONE 0 // there is no AVX
#define UPPER_TEST_YMM 1
#define UPPER_TEST_ZMM 2
#define UPPER_TEST_XGETBV 3

#ifndef __ASSEMBLER__
#include <stdint.h>

#pragma GCC visibility push(hidden)

extern _Atomic uint32_t
	weft_xray_state_parts; // the mask for XSAVE, or 0 where there is only FXSAVE
extern _Atomic uint32_t weft_xray_state_size;
extern _Atomic uint32_t weft_xray_upper_test;

// Sets the above, as it must before any sled is patched. Threads may race to call it.
void weft_xray_examine_cpu(void);

#pragma GCC visibility pop
#endif
