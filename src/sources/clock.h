// The one clock of a recording: nanoseconds of CLOCK_MONOTONIC since its start.
//
// The probe stamps events in ticks. The recorder reads both clocks before each round of reading,
// and counts back from that pair at the rate measured over the last few milliseconds, so the
// conversion follows NTP's adjustments and its error does not grow.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum clock_kind {
	CLOCK_KIND_AUTO,
	CLOCK_KIND_TSC,
	CLOCK_KIND_SYSTEM, // ticks are CLOCK_MONOTONIC's own nanoseconds
};

enum {
	CLOCK_SCALE_SHIFT = 32
};

struct clock_pair {
	uint64_t ticks, ns;
};

struct trace_clock {
	bool tsc;
	uint64_t start_monotonic_ns, start_realtime_ns;
	uint64_t start_kernel_ns; // the first as the kernel has it, outside any time namespace
	struct clock_pair now, recent, older;
	uint64_t scale;     // nanoseconds a tick, in fixed point
	uint64_t best_span; // the fewest ticks that reading a pair has taken
};

// Whether the kernel trusts the TSC to be steady, and the same on every CPU.
bool tsc_is_stable(void);

// Whether clock_gettime needs no system call.
bool system_clock_is_in_vdso(void);

void trace_clock_init(struct trace_clock *clock, enum clock_kind kind);

// Returns the new time.
uint64_t trace_clock_update(struct trace_clock *clock);

// The time now, between updates.
uint64_t trace_clock_peek_ns(const struct trace_clock *clock);

// Reads the probe's clock, and changes nothing.
uint64_t trace_clock_ticks(const struct trace_clock *clock);

// Ticks from `ticks` to `later`, of which only the bits that a slot holds count.
int64_t ticks_between(uint64_t ticks, uint64_t later);

// Never later than the last update.
uint64_t trace_clock_ns(const struct trace_clock *clock, uint64_t ticks);
