// Writes a part of a trace as a trace of its own. It copies one thread after another, and reads
// only the chunks in the window.
#pragma once

#include "analysis/selection.h"

struct cut_options {
	const struct selection *selection;
	bool redacts;
	const char *progress_label; // or NULL
};

struct cut_result {
	uint64_t from_ns, to_ns;
	uint64_t events, threads, size;
};

// `fd` stays the caller's. It fails if the selection chooses nothing, and after any failure what
// was written is of no use.
struct error *cut_trace(struct trace *trace, const struct cut_options *options, int fd,
			struct cut_result *result);
