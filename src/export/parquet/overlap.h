// Keeps a call from being in two parts of a damaged trace.
//
// The part in which a long call begins leaps to its end, and gives it whole if it has not met the
// damage in between. The part that does meet it finds the same call resumed after the gap. Only
// that part can know, so it reads the earlier parts as their own readers do, and leaves out what
// they hold. A sound trace costs nothing.
#pragma once

#include "export/parquet/parts.h"

// A call that an earlier part gives, and that lasts into this one.
struct held_call {
	uint64_t depth, end_ns;
	const struct chunk *resumed_in; // last
};

// All zeroes but for the first three is ready.
struct overlap {
	struct trace *trace;
	const struct row_request *whole;
	struct table_part part;
	bool is_listed;
	VECTOR(struct held_call) calls;
	VECTOR(struct row) kept;
};

void overlap_deinit(struct overlap *overlap);

// Takes a batch of the part's first piece, and leaves the rows that no earlier part holds.
struct error *overlap_remove(struct overlap *overlap, const struct row_bounds *piece,
			     const struct row **rows, size_t *count);
