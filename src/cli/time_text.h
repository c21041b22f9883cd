// Moments as readers show them: seconds into the trace, or the local date and time.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

// The part before the decimal point: "12", or "2024-05-17 09:30:12".
struct short_text format_second(uint64_t second, bool wall_clock);

// The same, and nine decimals.
struct short_text format_moment(uint64_t ns, bool wall_clock);
