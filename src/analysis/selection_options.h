// Turns a selection back into the options that choose the same events.
#pragma once

#include "analysis/selection.h"
#include "base/units.h"

struct selection_option {
	const char *name; // without dashes
	char letter;      // or 0
	const char *value;
	bool is_pattern; // so it may hold any bytes
};

// The option lasts only for the visit.
typedef void selection_option_visitor(void *context, struct selection_option option);

void selection_visit_options(const struct selection *selection,
			     struct short_text (*time_text)(uint64_t ns),
			     selection_option_visitor *visit, void *context);
