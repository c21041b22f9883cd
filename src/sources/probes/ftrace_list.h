// Which functions ftrace can hook. The kernel is slow to write that list, so it is read only as far
// as each question needs.
#pragma once

#include "base/map.h"
#include "symbols/kernel/symbols.h"

enum listing {
	LISTING_UNKNOWN, // there is no list, or it has the name fewer times than the kernel does
	LISTING_ABSENT,
	LISTING_PRESENT,
};

struct ftrace_list {
	const struct kernel_symbols *symbols;
	FILE *file;         // NULL if there is no list
	bool has_addresses; // from Linux 6.5
	struct map sites;   // with them: a function's address, to the offset of its hook
	struct map counts;  // without them: the hash of "NAME [MODULE]", to how often it is listed
	char *line;
	size_t line_capacity;
};

// `tracefs` may be -1.
void ftrace_list_init(struct ftrace_list *list, const struct kernel_symbols *symbols, int tracefs);
void ftrace_list_deinit(struct ftrace_list *list);

enum listing ftrace_list_find(struct ftrace_list *list, const struct kernel_symbol *function);

// Whether the function is known to start with an endbr64, after which the kernel puts its probes.
bool ftrace_list_shows_endbr(struct ftrace_list *list, const struct kernel_symbol *function);

enum {
	ENDBR_SIZE = 4
};
