#include "patch/planner.h"

#include <string.h>

static void narrow(struct address_range *range, uint64_t address, uint64_t function)
{
	if (function <= address && function > range->start)
		range->start = function;
	else if (function > address && function < range->end)
		range->end = function;
}

struct address_range planner_code_around(const struct planner *planner, uint64_t address)
{
	const struct address_range *code = elf_file_code_at(planner->file, address);
	struct address_range range = code ? *code : (struct address_range){ address, address + 1 };
	size_t rank = unwind_table_rank(planner->unwind, address);

	if (rank) {
		const struct unwind_entry *before = &planner->unwind->entries.items[rank - 1];

		narrow(&range, address, before->signal_frame ? before->end : before->start);
	}
	if (rank < planner->unwind->entries.count)
		narrow(&range, address, planner->unwind->entries.items[rank].start);
	VECTOR_FOR_EACH(symbol, &planner->symbols->list)
		narrow(&range, address, symbol->address);
	return range;
}

bool planner_has_sleds(const struct planner *planner, uint64_t function)
{
	const struct sled *first;

	return sled_map_find(&planner->sleds, function, &first);
}

void planner_miss_hook(struct planner *planner, const char *name)
{
	VECTOR_FOR_EACH(missed, &planner->plan->missed_hooks)
		if (strcmp(*missed, name) == 0)
			return;
	VECTOR_PUSH(&planner->plan->missed_hooks, name);
}
