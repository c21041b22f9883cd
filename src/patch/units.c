#include "patch/units.h"

#include "base/numbers.h"
#include "base/search.h"

void unit_graph_deinit(struct unit_graph *graph)
{
	VECTOR_DEINIT(&graph->needs);
}

void unit_graph_add_need(struct unit_graph *graph, uint32_t from, uint32_t to, uint8_t state)
{
	if (from != to)
		VECTOR_PUSH(&graph->needs, (struct unit_need){ from, to, state });
}

static int compare_needs(const void *left, const void *right)
{
	const struct unit_need *a = left, *b = right;

	return compare_numbers(a->from, b->from);
}

void unit_graph_finish(struct unit_graph *graph)
{
	VECTOR_SORT(&graph->needs, compare_needs);
}

static size_t first_need_of(const struct unit_graph *graph, uint32_t unit)
{
	return VECTOR_COUNT_LEADING(need, &graph->needs, need->from < unit);
}

void unit_graph_complete(const struct unit_graph *graph, uint8_t *states)
{
	VECTOR(uint32_t) waiting = { 0 };

	for (uint32_t unit = 0; unit < graph->count; unit++)
		if (states[unit])
			VECTOR_PUSH(&waiting, unit);
	while (waiting.count) {
		uint32_t unit = waiting.items[--waiting.count];

		for (size_t i = first_need_of(graph, unit);
		     i < graph->needs.count && graph->needs.items[i].from == unit; i++) {
			const struct unit_need *need = &graph->needs.items[i];

			if (need->state & ~states[unit] || !(need->state & ~states[need->to]))
				continue;
			states[need->to] |= need->state;
			VECTOR_PUSH(&waiting, need->to);
		}
	}
	VECTOR_DEINIT(&waiting);
}
