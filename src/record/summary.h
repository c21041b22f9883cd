#pragma once

#include "record/recording.h"

// Says on stderr what the trace lacks; and on a terminal, what it holds.
void summarize(const struct recording_options *options, const struct function_source *source,
	       uint64_t file_size);
