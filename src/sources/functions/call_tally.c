#include "sources/functions/call_tally.h"

#include "sources/functions/call_tracker.h"

enum {
	SLOW_CALL_WEIGHT = 4
};

void call_tally_enrol(struct call_tally *tally, uint32_t function, uint32_t site)
{
	VECTOR_RESERVE(&tally->functions, (size_t)function + 1);
	if (tally->functions.count <= function)
		tally->functions.count = (size_t)function + 1;
	tally->functions.items[function].site = site;
}

void call_tally_add_batch(struct call_tally *tally, const uint16_t *ops, const uint32_t *ago,
			  size_t count)
{
	uint16_t entries[TRACKER_BATCH_MAX];
	size_t open = 0;

	for (size_t i = 0; i < count; i++) {
		if (ops[i] >= CALL_OP_FIRST_FUNCTION) {
			tally->functions.items[ops[i] - CALL_OP_FIRST_FUNCTION].weight++;
			tally->weight++;
			entries[open++] = (uint16_t)i;
		} else if (open) {
			size_t entry = entries[--open];
			struct function_tally *function =
				&tally->functions.items[ops[entry] - CALL_OP_FIRST_FUNCTION];

			function->timed++;
			function->timed_ns += ago[entry] - ago[i];
		}
	}
}

void call_tally_add_slow(struct call_tally *tally, uint32_t function, uint64_t duration_ns)
{
	struct function_tally *entry = &tally->functions.items[function];

	entry->weight += SLOW_CALL_WEIGHT;
	tally->weight += SLOW_CALL_WEIGHT;
	entry->timed++;
	entry->timed_ns += duration_ns;
}

void call_tally_clear(struct call_tally *tally)
{
	VECTOR_FOR_EACH(function, &tally->functions)
		*function = (struct function_tally){ .site = function->site };
}
