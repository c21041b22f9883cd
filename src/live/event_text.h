// What a line says about its event, after the thread's name.
#pragma once

#include "live/names.h"
#include "trace/event.h"

// An entry is the function's name and arguments. An exit is only what follows the closing brace.
void event_text_put(struct buffer *out, const struct live_names *names, const struct event *event);

// The event's duration, or NO_DURATION.
uint64_t event_text_duration(const struct event *event);
