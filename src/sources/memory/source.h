// Sampled accesses to memory, by the best route that the machine has.
#pragma once

#include "sources/functions/source.h"
#include "sources/memory/choice.h"

struct memory_source;

// Picks the route and opens its events, which sample nothing yet.
struct error *memory_source_create(const struct memory_request *request, struct ledger *ledger,
				   struct memory_source **source);

// It goes after the function source, and before the ledger's writer.
void memory_source_destroy(struct memory_source *source);
DEFINE_AUTO_DESTROY(memory_source)

// What the recording's other sources give.
struct memory_company {
	bool has_functions, has_processes;
};

// As `pmu_capture_begin`.
struct error *memory_source_begin(struct memory_source *source, struct memory_company company,
				  const char *path);

// Has the function source tell it of allocations, and of weft's own code.
void memory_source_listen(struct memory_source *source, struct function_options *options);

// The function source has told all from before `told_ns`, and later samples wait for it. Returns
// the time before which all have been written.
uint64_t memory_source_poll(struct memory_source *source, uint64_t told_ns);

// How long its rings may now be left alone.
uint64_t memory_source_patience(const struct memory_source *source);

// Disabling gives every thread a gap.
void memory_source_switch(struct memory_source *source, bool on);

struct pmu_processes *memory_source_processes(const struct memory_source *source);

struct memory_status {
	bool is_enabled;
	uint64_t accesses;
	const char *description; // of the route
};

struct memory_status memory_source_status(const struct memory_source *source);

// Adds the source lines of the functions sampled so far, as a snapshot needs them.
void memory_source_write_lines(struct memory_source *source);

// The first ends the sampling, before the other sources stop. The second follows them, and writes
// the last samples.
void memory_source_stop(struct memory_source *source);
void memory_source_finish(struct memory_source *source);
