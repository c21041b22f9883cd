// For the sources whose rings the kernel fills without waking the recorder.
#pragma once

#include <stdbool.h>

#include "base/units.h"

// How long a ring may be left alone.
static inline uint64_t polling_patience(bool is_busy)
{
	return (is_busy ? 2 : 10) * NS_PER_MS;
}

// The time before which all records have come, for a ring that was read up to `time_ns`. A record
// may be stamped a little before it shows there.
static inline uint64_t polling_settled_ns(uint64_t time_ns)
{
	return time_ns > NS_PER_MS ? time_ns - NS_PER_MS : 0;
}
