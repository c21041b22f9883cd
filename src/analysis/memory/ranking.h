// Groups a profile's accesses, and ranks the groups by cost.
#pragma once

#include "analysis/memory/profile.h"

enum memory_grouping {
	GROUP_OBJECT, // what has no object is left out
	GROUP_FIELD,  // likewise, and what has neither field nor offset
	GROUP_FUNCTION,
	GROUP_LINE, // what has no line counts under its function
};

struct memory_group {
	struct memory_tally tally;
	// One of its cells. For data, that names the site that costs it most; for code, the object.
	const struct memory_cell *cell;
};

typedef VECTOR(struct memory_group) memory_ranking;

// Heaviest first; fields are so within each object, and the objects in order of number.
memory_ranking memory_rank(const struct memory_profile *profile, enum memory_grouping grouping);
