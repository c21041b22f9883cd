// One row of the picture: items in time order, of which the narrow ones merge as they come.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/numbers.h"
#include "base/vector.h"
#include "trace/stream.h"

// As docs/view-api.md has them.
enum item_flag {
	ITEM_MERGED = 1,
	ITEM_CUT_START = 2,
	ITEM_CUT_END = 4,
	ITEM_FAILED = 8,
};

enum {
	NO_VALUE = -1,
};

// A span, or a point, which ends where it starts.
struct item {
	uint64_t start_ns, end_ns;
	int64_t value;
	uint32_t flags;
	uint64_t weight;  // span: the length of the event that it names; point: its count
	const char *text; // of a point, or NULL
};

struct row {
	VECTOR(struct item) items;
};

struct scale {
	struct time_window window; // items outside it are dropped
	uint64_t pixel_ns;         // gaps up to this are bridged
	uint64_t exact_ns;         // a span that is this long stands alone
	uint64_t run_ns;           // a merged run that is this long takes only its like
};

// What two points make of their values.
enum point_rule {
	KEEP_FIRST,
	KEEP_HIGHEST,
	ADD_UP, // unless one is NO_VALUE
};

static inline bool may_merge(const struct item *span, const struct scale *scale)
{
	if (span->flags & ITEM_MERGED)
		return true;
	// One that leaves the window unfinished may be of any length.
	return span->end_ns - span->start_ns < scale->exact_ns &&
	       !(span->flags & ITEM_CUT_END && span->end_ns >= scale->window.to_ns);
}

// A short run is named after its longest event.
static inline bool join_run(struct item *run, const struct scale *scale, const struct item *span)
{
	if (span->start_ns - run->end_ns > scale->pixel_ns || !may_merge(span, scale) ||
	    !may_merge(run, scale))
		return false;
	if (run->end_ns - run->start_ns >= scale->run_ns) {
		if (run->value != span->value || (run->flags ^ span->flags) & ITEM_FAILED)
			return false;
	} else if (span->weight > run->weight) {
		run->value = span->value;
		run->weight = span->weight;
		run->flags = span->flags;
	}
	run->end_ns = span->end_ns;
	run->flags = ITEM_MERGED | (run->flags & ITEM_FAILED);
	return true;
}

// A span starts no earlier than the last one ended.
static inline void row_add_span(struct row *row, const struct scale *scale, struct item span)
{
	if (span.end_ns >= scale->window.from_ns && span.start_ns < scale->window.to_ns &&
	    !(row->items.count && join_run(VECTOR_LAST(&row->items), scale, &span)))
		VECTOR_PUSH(&row->items, span);
}

// Returns the new item, or NULL if the point was dropped or merged.
static inline struct item *row_add_point(struct row *row, const struct scale *scale,
					 struct item point, enum point_rule rule)
{
	struct item *last = row->items.count ? VECTOR_LAST(&row->items) : NULL;

	if (point.end_ns < scale->window.from_ns || point.start_ns >= scale->window.to_ns)
		return NULL;
	if (!last || point.start_ns - last->start_ns >= larger(scale->pixel_ns, 1))
		return VECTOR_PUSH(&row->items, point);
	last->end_ns = point.end_ns;
	last->weight += point.weight;
	if (rule == KEEP_HIGHEST && point.value > last->value)
		last->value = point.value;
	if (rule == ADD_UP && (last->value == NO_VALUE || point.value == NO_VALUE ||
			       __builtin_add_overflow(last->value, point.value, &last->value)))
		last->value = NO_VALUE;
	return NULL;
}
