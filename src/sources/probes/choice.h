// Turns what -k names into probes, and decides how each can be attached. It changes nothing in the
// kernel.
#pragma once

#include "base/pattern.h"
#include "base/value.h"
#include "sources/probes/features.h"
#include "symbols/kernel_symbols.h"

enum {
	PROBE_ARGUMENT_WORDS = 6, // those that travel in registers
	NO_WORD = UINT8_MAX,
};

struct probe_options {
	VECTOR(const char *) specs; // [NAME=]GLOB[@MODULE], [NAME=]SYMBOL+OFFSET, [NAME=]0xADDRESS
	unsigned mechanisms;        // those that may be used, as MECHANISM bits; 0 for any
	const struct pattern *with_values; // --args
	size_t with_values_count;
};

// What BTF says of a function.
struct probe_types {
	uint32_t btf_id;        // or 0
	int btf_fd;             // a module's BTF object, or 0 for the kernel's own
	uint8_t argument_words; // all that the kernel's trampoline saves, which may be more than 6
	// Always has the result, and the arguments if they are wanted.
	struct signature signature;
	// The register word of each field after the result, or NO_WORD if it cannot be shown.
	uint8_t *word_of_argument;
};

struct kernel_probe {
	char *name; // in the trace: NAME, the symbol, or SYMBOL+0xOFFSET
	const struct kernel_symbol *symbol;
	uint64_t offset;    // other than 0 for a point inside, which has no return
	bool is_named;      // with no wildcard, so that failing to probe it is an error
	bool never_returns; // or may not, as it lies on the way to a thread's end
	bool wants_values;
	// Those that may work, as MECHANISM bits, and the one to try first. None if it is refused.
	unsigned mechanisms;
	enum mechanism mechanism;
	const char *refusal; // or NULL
	struct probe_types types;
};

struct probe_choice {
	struct kernel_symbols *symbols;
	VECTOR(struct kernel_probe) probes; // in address order, each place once
	VECTOR(bool) values_matched;        // for each of `with_values`
	struct probe_choice_details *details;
};

// It is an error if the kernel allows no mechanism, if a spec is malformed or matches nothing, if
// all that it matches is refused, or if there are more probes than the mechanisms can bear.
struct error *probe_choice_create(const struct probe_options *options,
				  struct probe_choice **choice);
void probe_choice_destroy(struct probe_choice *choice);
DEFINE_AUTO_DESTROY(probe_choice)
