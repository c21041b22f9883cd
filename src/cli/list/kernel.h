// `weft list --kernel`: how each of the kernel's functions would be probed, or why it would not.
#pragma once

#include "cli/table.h"
#include "patch/plan.h"
#include "sources/probes/choice.h"

// Initialises `table`, and adds to `counts`.
void list_kernel_fill(struct table *table, const struct probe_choice *choice,
		      uint64_t counts[TRACING_KINDS]);
