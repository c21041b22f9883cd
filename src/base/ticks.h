// Turns a hardware counter's ticks into nanoseconds, by the formula that perf and the kernel use.
#pragma once

#include <stdint.h>

struct tick_scale {
	uint64_t zero_ns; // the time of tick 0; it wraps, and so may stand for one before time 0
	uint64_t multiplier;
	uint8_t shift; // below 64
};

static inline uint64_t tick_scale_ns(const struct tick_scale *scale, uint64_t ticks)
{
	return scale->zero_ns +
	       (uint64_t)((unsigned __int128)ticks * scale->multiplier >> scale->shift);
}
