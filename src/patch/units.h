// A unit is the edits that go in and come out together: those of one function or part, or the
// hooks. A unit that is switched off stays in place while another needs it, with its events muted.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

// The units of a plan's functions follow these in order, and those of other code come last.
enum {
	UNIT_OF_HOOKS,
	UNIT_OF_MARKS,
	FIRST_FUNCTION_UNIT,
};

enum unit_state {
	UNIT_PRESENT = 1 << 0,
	UNIT_REPORTS_EXITS = 1 << 1,
	UNIT_REPORTS_ENTRY = 1 << 2,
	UNIT_ON = UNIT_PRESENT | UNIT_REPORTS_EXITS | UNIT_REPORTS_ENTRY,
};

// While `from` is in all of `state`, `to` must be too: present to hold its island or its hook, and
// reporting exits if its calls end there.
struct unit_need {
	uint32_t from, to;
	uint8_t state;
};

struct unit_graph {
	uint32_t count;
	VECTOR(struct unit_need) needs;
};

void unit_graph_deinit(struct unit_graph *graph);
void unit_graph_add_need(struct unit_graph *graph, uint32_t from, uint32_t to, uint8_t state);

// Follows the last need.
void unit_graph_finish(struct unit_graph *graph);

// Adds to each unit's `enum unit_state` what the others need of it.
void unit_graph_complete(const struct unit_graph *graph, uint8_t *states);
