// What perf notes of a recording and its machine. It calls them features.
#pragma once

#include "perf/record.h"

enum perf_feature {
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPU_ID = 9,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_FOLDER = 24,
	FEATURE_CLOCK = 29,
};

struct listed_build_id {
	char *path; // PERF_KERNEL_PATH for the kernel
	char hex[2 * PERF_BUILD_ID_MAX + 1];
};

// All zeroes is none. Strings are NULL where the recording does not say.
struct perf_facts {
	char *host, *release, *arch, *cpu_id;
	char *command; // quoted as for a shell
	VECTOR(struct listed_build_id) build_ids;
	uint64_t realtime_ns, clock_ns; // the same moment, or 0
	bool has_more_parts;
	struct error *trouble; // why the first that could not be read could not
};

void perf_facts_deinit(struct perf_facts *facts);

bool perf_facts_want(uint64_t feature);

// It may name `events`.
struct error *perf_facts_take(struct perf_facts *facts, struct perf_events *events,
			      uint64_t feature, const uint8_t *bytes, size_t size);

// NULL if none is listed.
const char *perf_facts_kernel_build_id(const struct perf_facts *facts);
