#pragma once

#include "trace/stream.h"

// Of the thread's calls that are open at `to_ns`, some go on to last `least_ns` in all. Returns how
// long a call must have run by `to_ns` to be one of those.
uint64_t least_at_window_end(struct trace *trace, uint32_t thread, uint64_t to_ns,
			     uint64_t least_ns);
