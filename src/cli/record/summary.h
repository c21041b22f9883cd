#pragma once

#include "record/recording.h"

// Says on stderr what the trace lacks; and on a terminal, what it holds.
void print_record_summary(const struct recording_result *result, const char *output);

// The same for the flight recorder, whose totals are not those of its file.
void print_ring_summary(const struct recording_result *result, const char *output);
