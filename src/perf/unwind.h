// Unwinds the copy of a user's stack that an x86-64 sample carries.
#pragma once

#include "code/map.h"
#include "perf/record.h"
#include "symbols/unwind/backtrace.h"

// As `backtrace_walk`. It gives no frames for another CPU's registers.
bool perf_unwind(const struct perf_record *record, struct code_map *map, uint64_t time_ns,
		 stack_frames *frames);
