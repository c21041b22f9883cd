// The first byte of an input chooses what the rest is, so that mutations get past the checksums,
// the compression and the cross-checks between a chunk's header and its columns.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum fuzz_mode {
	FUZZ_AS_IS,     // a file
	FUZZ_RESEALED,  // a file whose checksums are put right, the index's contents aside
	FUZZ_REINDEXED, // a file that also gets a new index
	FUZZ_PROGRAM,   // pairs of bytes that drive the writer, and then spoil what it wrote
	FUZZ_MODES,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
