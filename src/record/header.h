#pragma once

#include "sources/clock.h"
#include "trace/writer.h"

// Starts a trace whose header describes this machine and `command`.
struct trace_writer *start_trace(int fd, const struct trace_clock *clock, char *const *command);
