// The body of a PERF_RECORD_SAMPLE.
#pragma once

#include "perf/fields.h"

// `record->event` says which fields there are.
void perf_take_sample(struct perf_fields *fields, struct perf_record *record);
