// Imports perf.data. It is read twice: a survey learns what the trace's header needs and how far
// out of order the records are, and then they go to a session in time order.
#pragma once

#include "import/input.h"
#include "import/target.h"

bool perf_data_suits(struct import_input *input);
struct error *perf_data_import(struct import_input *input, struct import_target *target);
struct error *perf_data_dump(struct import_input *input, FILE *out);
