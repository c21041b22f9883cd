// Turns planned detours into stubs and doors.
#pragma once

#include "patch/units.h"
#include "patch/x86_64/detours.h"

// The events are those of the plan's `function`. Returns the index of the step that reports the
// entry, if the detours take one.
size_t add_copies(struct site_list *sites, struct unit_graph *units, const struct detours *detours,
		  uint32_t function);
