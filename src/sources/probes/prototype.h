// Reads a function's BTF prototype as this CPU's calling convention and BPF's trampolines see it.
#pragma once

#include "base/value.h"

struct btf;

enum {
	PROBE_ARGUMENT_WORDS = 6, // the first of those that travel in registers
	NO_WORD = UINT8_MAX,
};

// What BTF says of a function.
struct probe_types {
	uint32_t btf_id;        // or 0
	int btf_fd;             // a module's BTF object, or 0 for the kernel's own
	uint8_t argument_words; // all that the kernel's trampoline saves, which may be more than 6
	bool suits_trampoline;  // but for `argument_words`, whose limit depends on the kernel
	// Always has the result, and the arguments if they are wanted.
	struct signature signature;
	// The register word of each field after the result, or NO_WORD if it cannot be shown.
	uint8_t *word_of_argument;
};

// `function` is a BTF_KIND_FUNC, or 0 if nothing is known. The names stay in `btf`.
void probe_types_init(struct probe_types *types, const struct btf *btf, uint32_t function,
		      bool with_arguments);
void probe_types_deinit(struct probe_types *types);
