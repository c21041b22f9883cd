// Turns the hardware's ticks into the trace's time, however long after they were stamped.
//
// NTP changes the rate of CLOCK_MONOTONIC, so no one scale fits a recording. Both clocks are read
// as it runs, and the history is a chain of straight lines that passes close to every such pair.
#pragma once

#include "base/ticks.h"
#include "base/vector.h"
#include "sources/clock.h"

enum {
	TICK_TOLERANCE_NS = 40 // about what reading a pair takes
};

// All zeroes is the empty history.
struct tick_history {
	VECTOR(struct clock_pair) corners;
	double least_slope, most_slope; // with which the last line fits all the pairs along it
};

// Reads both clocks.
struct clock_pair tick_history_read(const struct trace_clock *clock);

void tick_history_add(struct tick_history *history, struct clock_pair pair);

// The line for times near `ticks`. It needs two pairs.
struct tick_scale tick_history_scale(const struct tick_history *history, uint64_t ticks);

void tick_history_forget_before(struct tick_history *history, uint64_t time_ns);
void tick_history_deinit(struct tick_history *history);
