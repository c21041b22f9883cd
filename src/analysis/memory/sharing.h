// Judges from a cache line's history whether it is shared, and whether truly or falsely.
#pragma once

#include "analysis/memory/line_history.h"
#include "base/vector.h"

struct shared_touch {
	const struct line_bytes *bytes;
	struct memory_cost cost;
	uint32_t actor;
	bool is_true; // another thread touches these bytes too, and one of the two writes them
};

struct shared_line {
	const struct line_history *history;
	struct memory_cost cost, true_cost, false_cost;
	uint32_t threads;
	bool is_true; // that is the costlier part
};

typedef VECTOR(struct shared_touch) shared_touches;

// Returns false if the line is not shared. Otherwise `touches` has those of the threads that share
// it, in no order. It is emptied first, and points into `history`.
bool sharing_judge(const struct line_history *history, struct shared_line *line,
		   shared_touches *touches);
