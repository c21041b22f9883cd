// An export travels without its trace, so it says itself what it lacks.
#pragma once

#include "base/text_set.h"
#include "trace/stream.h"

// Adds a remark for each flaw. Call it after reading, which may find damage.
void flaws_describe(const struct trace *trace, struct time_window window, struct text_set *remarks);

// Takes `remark`, which may be NULL.
void flaws_add(struct text_set *remarks, char *remark);
