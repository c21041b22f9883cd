// The start of a line: `     0.007 ( 0.004 ms): `.
#pragma once

#include <stdint.h>

#include "base/buffer.h"

#define NO_DURATION UINT64_MAX

void margin_put(struct buffer *out, uint64_t time_ns, uint64_t duration_ns);
