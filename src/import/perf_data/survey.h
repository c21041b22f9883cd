// The first reading of a recording's records. It completes a pipe's events and facts, finds the AUX
// data, and notes how the records are ordered.
#pragma once

#include "import/perf_data/aux_data.h"
#include "import/perf_data/memory_events.h"

// All zeroes is the empty survey.
struct perf_survey {
	uint64_t record_count; // of the kernel's, which are sound
	uint64_t first_time;   // or UINT64_MAX
	bool has_samples, has_untimed_samples, has_switches;
	char *kernel_anchor; // or NULL
	uint64_t kernel_anchor_address;
	struct aux_data aux;
	struct map sampled_events; // their indexes
	struct memory_events memory_events;
};

// Fails if there is nothing to import.
struct error *perf_survey_init(struct perf_survey *survey, struct perf_data *data);
void perf_survey_deinit(struct perf_survey *survey);

// Whether any are not of memory.
bool perf_survey_has_plain_samples(const struct perf_survey *survey);
