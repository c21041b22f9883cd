// What an import does with each kind of AUX data.
#pragma once

#include "import/perf_data/aux_data.h"
#include "import/target.h"
#include "perf/session.h"

// What a kind learns before the trace begins.
struct aux_plan {
	void *own;
	bool has_time;           // on the records' clock; otherwise it counts instructions
	struct tick_scale scale; // to that clock
	uint64_t first_time;     // or UINT64_MAX
	const char *own_clock; // its name, if nothing leads from its times to the records'; or NULL
};

struct aux_kind {
	const char *name;
	// The rest is NULL for a kind that weft does not read.
	const char *source; // or NULL
	void (*plan)(const struct perf_data *data, const struct aux_data *aux,
		     struct aux_plan *plan);
	// The session has taken every record.
	struct error *(*decode)(const struct aux_plan *plan, struct perf_session *session,
				struct import_target *target);
	void (*deinit)(struct aux_plan *plan);
	// These two may be NULL. The session has taken no record yet.
	void (*begin)(const struct aux_plan *plan, struct perf_session *session,
		      struct import_target *target);
	struct error *(*dump)(const struct aux_plan *plan, FILE *out);
};

extern const struct aux_kind intel_pt_kind, arm_spe_kind;

const struct aux_kind *aux_kind_of(uint32_t type);
