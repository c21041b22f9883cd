// Tells whether a recording was made on this machine since it booted. The live kernel's symbols
// would give any other one wrong names, so all that can be checked must agree.
#pragma once

#include "import/perf_data/survey.h"

bool perf_was_recorded_here(const struct perf_facts *facts, const struct perf_survey *survey,
			    time_t written);
