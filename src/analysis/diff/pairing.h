// Finds which functions of two traces are the same function of the source.
#pragma once

#include "base/vector.h"
#include "trace/stream.h"

enum side {
	OLD,
	NEW,
	SIDES,
};

// Why the calls of a function in one trace cannot be set against those in the other.
enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_PARTIAL,
	OBSTACLE_ENTRY_ONLY,
	OBSTACLE_UNTRACED, // one recording did not choose it, or had to skip it
};

// A function with its clones, or a system call.
struct pair {
	char *name;
	const char *module; // as the new trace has it, if it does; NULL for a system call
	const char *file;   // only where it tells functions of one name apart
	bool has_namesake;
	bool is_in[SIDES];
	enum obstacle obstacle;
};

// All zeroes is the empty pairing. It points into the traces.
struct pairing {
	VECTOR(struct pair) pairs;
	uint32_t *pair_of[SIDES]; // by function
	bool choices_differ;      // of the functions to trace
};

void pair_functions(struct pairing *pairing, struct trace *const traces[SIDES],
		    struct time_window window);
void pairing_deinit(struct pairing *pairing);

// If not, its time counts as its caller's in both traces, so that inlining changes nothing.
static inline bool pair_stands_alone(const struct pair *pair)
{
	return pair->is_in[OLD] && pair->is_in[NEW] && !pair->obstacle;
}
