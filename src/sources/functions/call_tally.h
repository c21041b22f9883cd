// How often each function has been called of late, and how long its calls take, for the budget.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vector.h"

struct function_tally {
	uint64_t weight; // its calls, of which a dear one counts several times
	uint64_t timed,
		timed_ns; // the calls that were timed, which are nearly all of the short ones
	uint32_t site;
};

struct call_tally {
	VECTOR(struct function_tally) functions; // by the trace's number
	uint64_t weight;                         // of all calls ever
};

// Comes before the function's first call.
void call_tally_enrol(struct call_tally *tally, uint32_t function, uint32_t site);

// Takes what the fast loop made of up to a batch of events. `ago` is each one's age.
void call_tally_add_batch(struct call_tally *tally, const uint16_t *ops, const uint32_t *ago,
			  size_t count);

// Takes a call that the fast loop left alone.
void call_tally_add_slow(struct call_tally *tally, uint32_t function, uint64_t duration_ns);

// Forgets the functions' calls.
void call_tally_clear(struct call_tally *tally);
