// Keeps what tracing adds to the programs' CPU time within a share of it, by dropping functions.
#pragma once

#include "sources/functions/state.h"

struct budget *budget_create(double share, struct site_numbers *sites,
			     const struct trace_clock *clock);
void budget_destroy(struct budget *budget);
DEFINE_AUTO_DESTROY(budget)

// CPU time that a process had used before weft came to it earns nothing.
void budget_meet_process(struct traced_process *process);

// Follows a round of reading. Returns whether it has switched any function off.
bool budget_enforce(struct budget *budget, struct function_source *source);
