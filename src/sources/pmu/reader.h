// Drains the rings of all CPUs: their records as one sequence in time, and each one's AUX bytes
// with the places where some are missing.
#pragma once

#include "base/cleanup.h"
#include "perf/record.h"
#include "sources/pmu/events.h"

enum aux_loss {
	AUX_LOSS_FULL,    // the hardware stopped for lack of room
	AUX_LOSS_PARTIAL, // the bytes just before have holes
	AUX_LOSS_UNSURE,  // records were lost, which may have told of either
};

struct pmu_record {
	struct perf_record parsed;
	uint64_t inode; // of a mapping
	size_t size;
};

struct pmu_listener {
	void *context;
	void (*record)(void *context, const struct pmu_record *record);
};

struct aux_listener {
	void *context;
	void (*bytes)(void *context, uint32_t cpu, const uint8_t *bytes, size_t size);
	void (*loss)(void *context, uint32_t cpu, enum aux_loss loss);
};

struct pmu_reader;

// `events` must outlast it.
struct pmu_reader *pmu_reader_create(struct pmu_events *events, struct pmu_listener records,
				     struct aux_listener aux);
void pmu_reader_destroy(struct pmu_reader *reader);
DEFINE_AUTO_DESTROY(pmu_reader)

// Passes on the records that were stamped before `until_ns`, by the kernel's clock, and all AUX
// bytes. With `revives`, it enables events again that a full ring has disabled. Returns whether
// there was anything.
bool pmu_reader_drain(struct pmu_reader *reader, uint64_t until_ns, bool revives);
