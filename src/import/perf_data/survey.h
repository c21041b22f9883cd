// The first reading of a recording's records. It completes a pipe's events and facts, finds the AUX
// data, and notes how the records are ordered.
#pragma once

#include "import/perf_data/aux_data.h"

// All zeroes is the empty survey.
struct perf_survey {
	uint64_t record_count; // of the kernel's, which are sound
	uint64_t first_time;   // or UINT64_MAX
	bool has_samples, has_untimed_samples, has_switches;
	char *kernel_anchor; // or NULL
	uint64_t kernel_anchor_address;
	struct aux_data aux;
};

// Fails if there is nothing to import.
struct error *perf_survey_init(struct perf_survey *survey, struct perf_data *data);
void perf_survey_deinit(struct perf_survey *survey);
