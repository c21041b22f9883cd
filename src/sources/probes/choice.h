// Turns what -k names into probes, and decides how each can be attached. It changes nothing in the
// kernel.
#pragma once

#include "base/pattern.h"
#include "base/value.h"
#include "sources/probes/features.h"
#include "sources/probes/prototype.h"
#include "symbols/kernel/symbols.h"

enum {
	PROBES_MAX = 20000,
	SINGLE_PROBES_MAX = 500, // those without kprobe-multi, each of which is slow to attach
	FEW_PROBES_MAX = 100,    // with more, kprobe-multi comes first
};

struct probe_options {
	VECTOR(const char *) specs; // [NAME=]GLOB[@MODULE], [NAME=]SYMBOL+OFFSET, [NAME=]0xADDRESS
	unsigned mechanisms;        // those that may be used, as MECHANISM bits; 0 for any
	const struct pattern *with_values; // --args
	size_t with_values_count;
	bool only_lists; // what would stop a recording is then no error, but the `objection`
};

struct kernel_probe {
	char *name; // in the trace: NAME, the symbol, or SYMBOL+0xOFFSET
	const struct kernel_symbol *symbol;
	uint64_t offset;    // other than 0 for a point inside, which has no return
	bool is_named;      // with no wildcard, so that failing to probe it is an error
	bool never_returns; // or may not, as it lies on the way to a thread's end
	bool wants_values;
	bool has_trigger; // so that a call longer than this asks for a snapshot
	uint64_t trigger_ns;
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
	struct error *objection;            // or NULL
	struct probe_choice_details *details;
};

// Where a kernel shows itself, and what it allows.
struct kernel_view {
	const char *symbols_folder, *btf_folder;
	int tracefs, debugfs; // or -1
	unsigned mechanisms;
	unsigned trampoline_words_max;
};

// It is an error if the kernel allows no mechanism, if a spec is malformed or matches nothing, if
// all that it matches is refused, or if there are more probes than the mechanisms can bear.
struct error *probe_choice_create(const struct probe_options *options,
				  struct probe_choice **choice);
// The same for a kernel other than the one that runs.
struct error *probe_choice_create_for(const struct kernel_view *kernel,
				      const struct probe_options *options,
				      struct probe_choice **choice);
void probe_choice_destroy(struct probe_choice *choice);
DEFINE_AUTO_DESTROY(probe_choice)

// By its name in the trace, or its symbol. A refused probe matches nothing.
bool probe_matches(const struct probe_choice *choice, const struct kernel_probe *probe,
		   const struct pattern *pattern);
bool probe_choice_has_match(const struct probe_choice *choice, const struct pattern *pattern);
