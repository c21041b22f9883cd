// Holds the accesses that a route hands over itself, until the sideband has reached their time.
#pragma once

#include "sources/pmu/capture.h"

struct handed_access {
	uint64_t time_ns;
	int32_t tid;
	struct memory_access access;
};

// All zeroes is the empty queue.
struct handover {
	VECTOR(struct handed_access) waiting;
	size_t written; // how many at the front are done with
	bool is_sorted;
};

void handover_add(struct handover *handover, const struct handed_access *handed);

// Gives the session those from before `time_ns` that are of the capture's processes.
void handover_advance(struct handover *handover, struct pmu_capture *capture, uint64_t time_ns);

void handover_deinit(struct handover *handover);
