// Copies the entries of a catalog that a cut uses, and maps their numbers to the new ones.
#pragma once

#include "base/map.h"
#include "trace/reader.h"
#include "trace/write/writer.h"

// Modules, counters and samplers are few, so all are kept, with their numbers.
struct catalog_copy {
	const struct trace *trace;
	struct trace_writer *writer;
	bool redacts;
	// The new numbers plus 1, by the old ones; 0 for what is not copied.
	uint32_t *threads, *functions, *sites, *objects, *fields;
	struct map kernel_symbols; // a set of indexes
};

// Starts a trace on `fd`, with all that does not depend on the events.
void catalog_copy_init(struct catalog_copy *copy, const struct trace *trace, int fd, bool redacts);
void catalog_copy_deinit(struct catalog_copy *copy);

void catalog_copy_thread(struct catalog_copy *copy, uint32_t thread);
void catalog_copy_kernel_symbol_at(struct catalog_copy *copy, uint64_t address);
uint32_t catalog_copy_new_function(struct catalog_copy *copy, uint32_t function);

// Returns its new number.
static inline uint32_t catalog_copy_function(struct catalog_copy *copy, uint32_t function)
{
	return copy->functions[function] ? copy->functions[function] - 1
					 : catalog_copy_new_function(copy, function);
}

// Reports of samples and accesses settle ties by number, so what those name must keep its order.
// Before anything else is copied, each such event is surveyed, and then all that they name is
// added.
void catalog_copy_survey(struct catalog_copy *copy, const struct event *event);
void catalog_copy_surveyed(struct catalog_copy *copy);

// Marks the functions that were switched off before `to_ns`, whether or not the cut has their
// calls.
void catalog_copy_partial(struct catalog_copy *copy, uint64_t to_ns);
