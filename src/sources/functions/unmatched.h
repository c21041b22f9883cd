// Says why a pattern chose nothing.
#pragma once

#include "sources/functions/modules.h"

// One line for the user, which the caller frees. `option` is the one that took the pattern.
char *explain_unmatched(const struct modules *modules, const char *option,
			const struct pattern *pattern);
