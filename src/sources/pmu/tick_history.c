#include "sources/pmu/tick_history.h"

#include <math.h>
#include <string.h>

#include "sources/pmu/system.h"

enum {
	PAIR_ATTEMPTS = 6,
	SCALE_SHIFT = 48, // a line of a day is then off by less than a nanosecond
};

// A pair that took long to read was interrupted.
struct clock_pair tick_history_read(const struct trace_clock *clock)
{
	struct clock_pair best = { 0 };
	uint64_t best_span = UINT64_MAX;

	for (int i = 0; i < PAIR_ATTEMPTS; i++) {
		uint64_t before = pmu_system.ticks(), ns = trace_clock_peek_ns(clock);
		uint64_t span = pmu_system.ticks() - before;

		if (span < best_span) {
			best_span = span;
			best = (struct clock_pair){ before + span / 2, ns };
		}
	}
	return best;
}

static double slope_to(struct clock_pair from, struct clock_pair to, double miss_ns)
{
	return ((double)(to.ns - from.ns) + miss_ns) / (double)(to.ticks - from.ticks);
}

static bool extends_last_line(const struct tick_history *history, struct clock_pair pair)
{
	if (history->corners.count < 2)
		return false;
	double slope = slope_to(VECTOR_LAST(&history->corners)[-1], pair, 0);

	return slope >= history->least_slope && slope <= history->most_slope;
}

void tick_history_add(struct tick_history *history, struct clock_pair pair)
{
	__auto_type corners = &history->corners;

	// A suspension may reset the counter, and the ticks that follow cannot be told from earlier
	// ones. The later are the more likely to be wanted.
	if (corners->count && pair.ticks < VECTOR_LAST(corners)->ticks)
		corners->count = 0;
	if (corners->count && pair.ticks == VECTOR_LAST(corners)->ticks)
		return;
	if (extends_last_line(history, pair)) {
		*VECTOR_LAST(corners) = pair;
	} else {
		VECTOR_PUSH(corners, pair);
		history->least_slope = 0;
		history->most_slope = INFINITY;
	}
	if (corners->count < 2)
		return;
	struct clock_pair from = VECTOR_LAST(corners)[-1];

	history->least_slope = fmax(history->least_slope, slope_to(from, pair, -TICK_TOLERANCE_NS));
	history->most_slope = fmin(history->most_slope, slope_to(from, pair, TICK_TOLERANCE_NS));
}

struct tick_scale tick_history_scale(const struct tick_history *history, uint64_t ticks)
{
	const struct clock_pair *corners = history->corners.items;
	size_t low = 0, high = history->corners.count - 1;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(corners[middle].ticks <= ticks ? &low : &high) = middle;
	}
	struct clock_pair from = corners[low], to = corners[high];
	struct tick_scale scale = { .shift = SCALE_SHIFT };

	if (to.ticks > from.ticks)
		scale.multiplier =
			(uint64_t)(((unsigned __int128)(to.ns - from.ns) << SCALE_SHIFT) /
				   (to.ticks - from.ticks));
	scale.zero_ns = from.ns - tick_scale_ns(&scale, from.ticks);
	return scale;
}

void tick_history_forget_before(struct tick_history *history, uint64_t time_ns)
{
	__auto_type corners = &history->corners;
	size_t old = 0;

	while (old + 2 < corners->count && corners->items[old + 1].ns <= time_ns)
		old++;
	if (!old)
		return;
	corners->count -= old;
	memmove(corners->items, corners->items + old, corners->count * sizeof(*corners->items));
}

void tick_history_deinit(struct tick_history *history)
{
	VECTOR_DEINIT(&history->corners);
}
