// Tells the user early, and once, that the choice of functions is probably not what they meant.
#pragma once

#include "base/map.h"
#include "sources/functions/modules.h"

struct advice {
	struct map told; // patterns, by their place in a plan's `pattern_matched`
	size_t modules_seen;
	uint64_t due_ns;
	bool has_told_library;
};

typedef VECTOR(char *) notice_list;

// Prints a notice for each pattern that has matched nothing so far.
void advise_on_patterns(struct advice *advice, const struct modules *modules);

// Whether the program's start-up is over, and advice is still owed.
bool advice_is_due(struct advice *advice, const struct modules *modules);

// Prints all that is owed.
void advise(struct advice *advice, const struct modules *modules, uint64_t calls);

// At the end: appends what has not been said.
void advice_take_rest(struct advice *advice, const struct modules *modules, uint64_t calls,
		      notice_list *texts);

void advice_deinit(struct advice *advice);
