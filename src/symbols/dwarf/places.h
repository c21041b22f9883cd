// Finds where a function's values are: by the ABI where it is sure to hold, else by DWARF's
// locations, else not at all.
#pragma once

#include "symbols/dwarf/die.h"
#include "symbols/dwarf/signature.h"

struct parameter {
	struct die declared;
	struct die concrete; // in this copy of the function, if `is_present`
	bool is_present;
};

struct described_function {
	struct function_symbol symbol;
	uint64_t body; // the address after any sled or padding
	struct die die, unit;
	VECTOR(struct parameter) parameters;
	bool takes_more; // than `parameters`
};

// Fills `places` by field. They must start as unknown.
void places_find(const struct described_function *function, struct place *places);
