// A signature with a field of every kind, and values for it.
#pragma once

#include "trace/packed_values.h"

enum {
	SAMPLE_FIELDS = 10,
};

extern const struct signature sample_signature;

// Any seed gives a value that suits the field.
struct value sample_value(uint32_t field, uint64_t seed);

// The packed entries of the arguments, or else of the result, for one seed.
struct buffer sample_entries(uint64_t seed, bool arguments);

// The known values as "name=TEXT ", or with JSON for the text. The caller frees the result.
char *describe_values(const struct signature *signature, const struct packed_values *values,
		      bool json);
