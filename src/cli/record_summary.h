#pragma once

#include "record/recording.h"

// Says on stderr what the trace lacks; and on a terminal, what it holds. `patterns` are those of
// -F.
void print_record_summary(const struct recording_result *result, const char *output,
			  const char *const *patterns);
