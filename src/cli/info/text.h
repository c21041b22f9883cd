// `weft info` for people.
#pragma once

#include "cli/info/tables.h"

// Long lists are cut short, and omitted functions grouped by reason, unless `lists_all`.
void info_print_text(const struct screen *screen, const struct trace *trace,
		     const struct selected_totals *selected, uint64_t origin_ns, bool lists_all);
