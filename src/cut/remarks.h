// Tells the readers of a cut how it was made, and what it lacks.
#pragma once

#include "analysis/selection.h"
#include "cut/catalog_copy.h"

// The source's own remarks, and then how the cut is chosen.
void remark_on_choice(const struct catalog_copy *catalog, const struct selection *selection);

// For when the events have been read. `gaps` is how many the cut has.
void remark_on_lacks(const struct catalog_copy *catalog, const struct trace_cut *cut,
		     uint64_t gaps);
