#pragma once

#include "record/recording.h"

// Says on stderr what the trace lacks; and on a terminal, what it holds.
void print_record_summary(const struct recording_result *result, const char *output);
