// Says why perf refused, and what would make it agree. Both read errno.
#pragma once

#include "base/error.h"
#include "sources/pmu/events.h"

struct error *explain_open_refusal(const struct pmu_request *request,
				   const struct perf_event_attr *attr);

// `size` is what each CPU's rings would have locked.
struct error *explain_map_refusal(size_t size, size_t cpu_count);
