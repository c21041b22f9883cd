// Any packets over any code give a trace that is whole and sound, or the target aborts.
//
// An input is a byte of flags, a byte for each function that says what it is, their code, and then
// the packets. The code is mapped again and again, so that nearly every address leads to some.
#pragma once

#include "base/buffer.h"

enum {
	FUZZ_FUNCTIONS = 16,
	FUZZ_FUNCTION_SIZE = 16,
	FUZZ_CODE_SIZE = FUZZ_FUNCTIONS * FUZZ_FUNCTION_SIZE,
	FUZZ_CODE_OFFSET = 1 + FUZZ_FUNCTIONS,
	FUZZ_PACKETS_OFFSET = FUZZ_CODE_OFFSET + FUZZ_CODE_SIZE,
};

// Among the packets, these two bytes and a third begin a piece, and a PSB if that is 0x80 or more.
#define FUZZ_PIECE "\x02\xff"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Adds likely packets, and first what the input lacks of its code.
void pt_fuzz_extend(struct buffer *input, unsigned *seed);
