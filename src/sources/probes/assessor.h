// Decides which mechanisms can probe a place, and reads its types.
#pragma once

#include "sources/probes/blacklist.h"
#include "sources/probes/btf_index.h"
#include "sources/probes/choice.h"
#include "sources/probes/ftrace_list.h"

struct assessor {
	const struct kernel_view *kernel;
	const struct kernel_symbols *symbols;
	struct btf_index *types;
	struct blacklist blacklist;
	struct ftrace_list ftrace;
};

void assessor_init(struct assessor *assessor, const struct kernel_view *kernel,
		   const struct kernel_symbols *symbols, struct btf_index *types);
void assessor_deinit(struct assessor *assessor);

// From its `symbol`, `offset` and `wants_values`, fills its `types`, `never_returns`, and either
// `mechanisms` or `refusal`.
void assess_probe(struct assessor *assessor, struct kernel_probe *probe);
