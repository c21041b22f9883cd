// Shares a table out among readers, so that each has about as much of the file to read.
//
// The threads are laid end to end, and cut by the counts in the trace's index. Every reader finds
// the same cuts, so a row belongs to exactly one part.
#pragma once

#include "tables/tables.h"

enum {
	PARTS_MAX = 1000000,
	PART_PIECES = 3, // the end of a thread, whole threads, and the start of another
};

struct table_part {
	uint32_t number, count; // from 1
};

#define WHOLE_TABLE ((struct table_part){ 1, 1 })

// Fills `pieces` with the requests that make up a part of `whole`, and returns how many they are.
size_t part_requests(struct trace *trace, const struct row_request *whole, struct table_part part,
		     struct row_request pieces[PART_PIECES]);
