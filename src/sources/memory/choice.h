// Picks the best route that this machine and user have, or the one that was asked for, and opens
// it.
#pragma once

#include "sources/memory/route.h"

struct memory_request {
	const struct memory_options *options;
	struct pmu_target target;
	bool is_quiet; // it prints no notice of the route
};

struct open_route {
	const struct route_driver *driver; // or NULL while there is none
	void *state;
	struct route_plan plan;
	struct pmu_capture capture;
};

// A better route that the machine has, but that is refused, gets a notice. It must not move.
struct error *open_route_init(struct open_route *route, const struct memory_request *request,
			      struct ledger *ledger);
void open_route_deinit(struct open_route *route);

// How many of the machine's CPUs it does not sample.
size_t open_route_missed_cpus(const struct open_route *route);
