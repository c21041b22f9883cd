// Gives the trace the calls that were under way when a process was patched.
#pragma once

#include "sources/functions/hold.h"

// Follows the hold's release. A thread that already has open calls keeps them as they are.
void adopt_calls_in_progress(const struct hold *hold, const struct image *image);
