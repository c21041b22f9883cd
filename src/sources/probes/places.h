// Finds the places in the kernel that a spec names, or says why there are none.
#pragma once

#include "sources/probes/btf_index.h"
#include "sources/probes/spec.h"
#include "symbols/kernel/symbols.h"

struct place {
	const struct kernel_symbol *symbol;
	uint64_t offset;
	const struct probe_spec *spec;
};

typedef VECTOR(struct place) place_list;

// Appends at least one, in address order, each once. `types` only serves to explain a failure.
struct error *probe_places_find(place_list *places, const struct probe_spec *spec,
				const struct kernel_symbols *symbols, struct btf_index *types);
