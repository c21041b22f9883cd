// Prints a recording's events as they happen, one to a line.
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "trace/listener.h"

struct live_options {
	const char *output; // or NULL for stderr
	uint64_t least_ns;
	bool failures_only;
	bool with_functions, with_kernel_calls, with_sched, with_summary;
	bool only_memory; // accesses are in columns under a header, and only gaps come between them
};

struct live_text;

struct error *live_text_create(const struct live_options *options, struct live_text **text);
void live_text_destroy(struct live_text *text);
DEFINE_AUTO_DESTROY(live_text)

struct trace_listener *live_text_listener(struct live_text *text);

// Prints what is left, and the summary. False if a write has failed, which was reported then.
bool live_text_finish(struct live_text *text);
