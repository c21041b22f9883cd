// Calls from Intel PT. The hardware's bytes are only stored while the program runs, and are decoded
// when the recording ends, or for a snapshot.
#pragma once

#include "sources/pmu/capture.h"
#include "sources/pt/config.h"

struct pt_request {
	const struct pt_options *options;
	struct pmu_target target;
	uint64_t ring_size; // how many of the newest bytes to keep in memory; or 0 for all
	// Without a ring: where they wait, and how many may, or 0.
	const char *spool_folder;
	uint64_t max_size;
};

struct pt_source;

// Opens the events, which trace nothing yet.
struct error *pt_source_create(const struct pt_request *request, struct ledger *ledger,
			       struct pt_source **source);

// It goes before the ledger's writer.
void pt_source_destroy(struct pt_source *source);
DEFINE_AUTO_DESTROY(pt_source)

// As `pmu_capture_begin`.
void pt_source_begin(struct pt_source *source, const char *path);

// Returns the time before which it has had all records of the sideband.
uint64_t pt_source_poll(struct pt_source *source);

// How long its rings may now be left alone.
uint64_t pt_source_patience(const struct pt_source *source);

// Disabling gives every thread a gap.
void pt_source_switch(struct pt_source *source, bool on);

struct pmu_processes *pt_source_processes(const struct pt_source *source);

struct pt_status {
	bool is_enabled;
	uint64_t held;       // bytes that wait to be decoded
	uint64_t dropped_ns; // until when a ring has dropped some, or 0
	uint64_t needs_ns;   // threads that ended before this time have nothing in them
	int spool_failure;   // an errno, or 0
	uint64_t calls;      // that have been decoded
};

struct pt_status pt_source_status(const struct pt_source *source);

// It comes before the other sources stop.
void pt_source_stop(struct pt_source *source);

// While it runs: makes the hardware hand over its latest bytes, for which it pauses.
void pt_source_flush(struct pt_source *source);

// Writes the calls of all that is held, and then holds nothing. After `pt_source_stop` it is the
// last call but `pt_source_destroy`.
void pt_source_decode(struct pt_source *source);
