#pragma once

#include "base/buffer.h"
#include "trace/event.h"

// For a terminal: in quotes, with control characters escaped, and `...` after a truncated one.
void mark_put_text(struct buffer *out, const struct mark *mark);
