// The stretches of code that the kernel keeps probes out of.
#pragma once

#include "symbols/kernel/symbols.h"

struct forbidden_range {
	uint64_t start, end;
	const char *reason;
};

struct blacklist {
	VECTOR(struct forbidden_range) sections;
	VECTOR(struct forbidden_range) functions; // in order, and apart
};

// Without `debugfs` (-1) it knows the sections alone, and the kernel refuses the rest later.
void blacklist_init(struct blacklist *blacklist, const struct kernel_symbols *symbols, int debugfs);
void blacklist_deinit(struct blacklist *blacklist);

// NULL if `address` is not on it.
const char *blacklist_reason(const struct blacklist *blacklist, uint64_t address);
