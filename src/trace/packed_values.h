// An event's values, as the file holds them and as events point to them: a size, then its
// values in the order of their fields. NULL stands for none.
#pragma once

#include "base/cursor.h"
#include "base/value.h"
#include "base/vector.h"

struct packed_values;

// Appends to the entries of one event. A field with no entry reads as unknown too, but is not
// counted: an unknown entry is for a value that weft tried to read.
void values_pack(struct buffer *entries, uint32_t field, struct value value);

struct value_totals {
	uint64_t by_state[VALUE_STATES];
};

uint64_t value_totals_sum(const struct value_totals *totals);
uint64_t value_totals_unread(const struct value_totals *totals);

// Checks and counts the entries of one event. All that follows takes checked values.
struct error *values_check(struct cursor entries, struct value_totals *totals);

struct value_reader {
	struct cursor entries;
};

struct value_reader values_open(const struct packed_values *values);

// Fields must be asked for in rising order.
struct value values_read(struct value_reader *reader, uint32_t field);
struct value values_result(const struct packed_values *values);

// Returns a copy of both, which the caller frees. The fields of `low` all precede those of `high`.
struct packed_values *values_join(const struct packed_values *low,
				  const struct packed_values *high);

// Likewise, with `size` more bytes after the values, which `values_end` finds.
struct packed_values *values_join_before(const struct packed_values *low,
					 const struct packed_values *high, const void *bytes,
					 size_t size);
const uint8_t *values_end(const struct packed_values *values);

// Copies that must last as long as a batch of events. All zeroes is the empty store.
struct value_store {
	VECTOR(struct packed_values *) copies;
};

// Takes over `copy`, and returns it.
const struct packed_values *value_store_keep(struct value_store *store, struct packed_values *copy);
void value_store_deinit(struct value_store *store);
