// Allows so many at once, then one in each interval, up to a total.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All zeroes allows none.
struct quota {
	uint64_t burst, interval_ns, total;
	uint64_t granted, refused;
	uint64_t owed, repaid_ns; // of the burst
};

// `now_ns` never decreases.
bool quota_take(struct quota *quota, uint64_t now_ns);
