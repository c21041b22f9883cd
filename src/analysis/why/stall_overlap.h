// Measures how much of a wait may be weft's doing, because it held up what was waited for.
#pragma once

#include "trace/stream.h"

typedef VECTOR(struct time_window) span_list;

// The time within `spans` during which at least one thread was stalled, whatever is selected. The
// spans are in order and do not overlap.
uint64_t stall_overlap_ns(struct trace *trace, const span_list *spans);
