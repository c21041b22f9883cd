#pragma once

#include "record/recording.h"

// Starts a trace whose header describes this machine, and what is recorded by which `sources`.
struct trace_writer *start_trace(int fd, const struct trace_clock *clock,
				 const struct recording_options *options, const char *sources);
