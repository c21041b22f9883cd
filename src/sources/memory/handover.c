#include "sources/memory/handover.h"

#include <string.h>

#include "base/numbers.h"
#include "perf/memory.h"

void handover_add(struct handover *handover, const struct handed_access *handed)
{
	__auto_type waiting = &handover->waiting;

	if (handover->written) {
		waiting->count -= handover->written;
		memmove(waiting->items, waiting->items + handover->written,
			waiting->count * sizeof(*handed));
		handover->written = 0;
	}
	VECTOR_PUSH(waiting, *handed);
	handover->is_sorted = false;
}

static int compare_times(const void *left, const void *right)
{
	const struct handed_access *a = left, *b = right;

	return compare_numbers(a->time_ns, b->time_ns);
}

static bool is_traced(const struct pmu_capture *capture, int32_t tid)
{
	uint32_t thread = tid > 0 ? ledger_find_thread(capture->ledger, tid) : NO_THREAD;

	return capture->target.all_processes ||
	       (thread != NO_THREAD &&
		pmu_processes_has(capture->processes, capture->ledger->threads.items[thread].pid));
}

void handover_advance(struct handover *handover, struct pmu_capture *capture, uint64_t time_ns)
{
	if (!handover->is_sorted)
		VECTOR_SORT(&handover->waiting, compare_times);
	handover->is_sorted = true;
	while (handover->written < handover->waiting.count &&
	       handover->waiting.items[handover->written].time_ns < time_ns) {
		struct handed_access *next = &handover->waiting.items[handover->written++];

		if (is_traced(capture, next->tid))
			perf_session_add_access(capture->session,
						&(struct memory_task){ -1, next->tid },
						next->time_ns, &next->access);
	}
}

void handover_deinit(struct handover *handover)
{
	VECTOR_DEINIT(&handover->waiting);
}
