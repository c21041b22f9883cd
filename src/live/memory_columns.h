// The lines of a trace that has only accesses to memory.
#pragma once

#include "base/buffer.h"
#include "live/names.h"
#include "trace/event.h"

void memory_columns_put_header(struct buffer *out);
void memory_columns_put(struct buffer *out, const struct live_names *names,
			const struct event *event);
