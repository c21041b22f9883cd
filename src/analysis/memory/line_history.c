#include "analysis/memory/line_history.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
	VISITORS_MAX = 4096,
	ALLOCATION_COST = 16,
	FETCHED_MAX = 8,
};

// Makes room for one more. There are very many short lists, so they have no capacity of their own.
static void *extend(struct line_history *line, void *items, uint32_t count, size_t size)
{
	if (count & (count - 1))
		return items;
	line->size += count ? count * size : size + ALLOCATION_COST;
	return xreallocarray(items, count ? 2 * count : 1, size);
}

static uint32_t forget_stalest(struct line_history *line)
{
	struct line_visitor *stalest = line->visitors;

	for (uint32_t i = 1; i < line->visitor_count; i++)
		if (line->visitors[i].last_turn < stalest->last_turn)
			stalest = &line->visitors[i];
	line->is_partial |= stalest->conflicts > 0;
	line->size -= stalest->touch_count * sizeof(*stalest->touches) +
		      (stalest->touches ? ALLOCATION_COST : 0);
	free(stalest->touches);
	return (uint32_t)(stalest - line->visitors);
}

static uint32_t find_visitor(struct line_history *line, uint32_t actor)
{
	uint32_t index = 0;

	for (; index < line->visitor_count; index++)
		if (line->visitors[index].actor == actor)
			return index;
	if (index == VISITORS_MAX)
		index = forget_stalest(line);
	else
		line->visitors = extend(line, line->visitors, line->visitor_count++,
					sizeof(*line->visitors));
	line->visitors[index] = (struct line_visitor){ actor, .first_turn = line->turn };
	return index;
}

static void begin_turn(struct line_history *line, uint32_t actor)
{
	line->turn++;
	line->current = find_visitor(line, actor);

	struct line_visitor *visitor = &line->visitors[line->current];

	line->away_since = visitor->last_turn;
	visitor->last_turn = line->turn;
	visitor->turns++;
}

void line_history_init(struct line_history *line, uint32_t actor, bool has_written)
{
	*line = (struct line_history){ .write_turn = has_written };
	begin_turn(line, actor);
}

void line_history_deinit(struct line_history *line)
{
	for (uint32_t i = 0; i < line->visitor_count; i++)
		free(line->visitors[i].touches);
	free(line->visitors);
}

static struct line_touch *find_touch(struct line_history *line, struct line_visitor *visitor,
				     const struct line_bytes *bytes)
{
	for (uint32_t i = 0; i < visitor->touch_count; i++)
		if (visitor->touches[i].bytes.offset == bytes->offset)
			return &visitor->touches[i];
	visitor->touches =
		extend(line, visitor->touches, visitor->touch_count, sizeof(*visitor->touches));
	visitor->touches[visitor->touch_count] = (struct line_touch){ *bytes };
	return &visitor->touches[visitor->touch_count++];
}

// The site is chosen by Boyer and Moore's vote.
static void merge_bytes(struct line_touch *touch, const struct line_bytes *bytes)
{
	struct line_bytes *known = &touch->bytes;

	if (!touch->site_lead) {
		known->site = bytes->site;
		known->object = bytes->object;
		known->field = bytes->field;
		known->object_offset = bytes->object_offset;
	}
	touch->site_lead += known->site == bytes->site ? 1 : UINT64_MAX;
	known->size = (uint16_t)larger(known->size, bytes->size);
	known->reads |= bytes->reads;
	known->has_size |= bytes->has_size;
	known->writes |= bytes->writes;
}

void line_history_add(struct line_history *line, uint32_t actor, const struct line_bytes *bytes,
		      uint64_t amount)
{
	if (line->visitors[line->current].actor != actor)
		begin_turn(line, actor);

	struct line_visitor *visitor = &line->visitors[line->current];
	struct line_touch *touch = find_touch(line, visitor, bytes);

	if (touch->turn != line->turn) {
		cost_add(&touch->earlier, touch->latest);
		touch->latest = (struct memory_cost){ 0 };
		touch->turn = line->turn;
	}
	cost_add(&touch->latest, (struct memory_cost){ 1, amount });
	merge_bytes(touch, bytes);
	if (bytes->writes)
		touch->write_turn = line->write_turn = line->turn;
	if (line->away_since && line->write_turn >= line->away_since &&
	    visitor->conflict_turn != line->turn) {
		visitor->conflicts++;
		visitor->conflict_turn = line->turn;
	}
}

void line_history_fetch_visitors(const struct line_history *line)
{
	for (uint32_t i = 0; i < line->visitor_count && i < FETCHED_MAX; i++)
		__builtin_prefetch(&line->visitors[i]);
}

void line_history_fetch_touches(const struct line_history *line, uint32_t actor)
{
	for (uint32_t i = 0; i < line->visitor_count && i < FETCHED_MAX; i++) {
		const struct line_visitor *visitor = &line->visitors[i];

		if (visitor->actor != actor)
			continue;
		for (uint32_t touch = 0; touch < visitor->touch_count && touch < FETCHED_MAX;
		     touch++)
			__builtin_prefetch(&visitor->touches[touch].bytes.offset);
		return;
	}
}

struct memory_cost line_touch_cost(const struct line_history *line, const struct line_touch *touch)
{
	struct memory_cost cost = touch->earlier;

	if (touch->turn != line->turn)
		cost_add(&cost, touch->latest);
	return cost;
}
