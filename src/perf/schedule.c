#include "perf/schedule.h"

#include <string.h>

#include "base/numbers.h"
#include "base/search.h"
#include "perf/tasks.h"

void perf_schedule_deinit(struct perf_schedule *schedule)
{
	VECTOR_FOR_EACH(turns, &schedule->cpus)
		VECTOR_DEINIT(&turns->list);
	VECTOR_DEINIT(&schedule->cpus);
}

void perf_schedule_add(struct perf_schedule *schedule, uint32_t cpu, uint64_t time_ns,
		       struct pt_task task)
{
	if (cpu >= PERF_CPUS_MAX)
		return;
	VECTOR_RESERVE(&schedule->cpus, (size_t)cpu + 1);
	schedule->cpus.count = larger(schedule->cpus.count, (size_t)cpu + 1);

	struct perf_turns *turns = &schedule->cpus.items[cpu];

	if (!turns->list.count || VECTOR_LAST(&turns->list)->task.tid != task.tid)
		VECTOR_PUSH(&turns->list, (struct perf_turn){ time_ns, task });
}

void perf_schedule_add_first(struct perf_schedule *schedule, uint32_t cpu, struct pt_task task)
{
	if (cpu >= schedule->cpus.count || !schedule->cpus.items[cpu].list.count)
		perf_schedule_add(schedule, cpu, 0, task);
}

void perf_schedule_extend(struct perf_schedule *schedule, uint32_t cpu, uint64_t time_ns,
			  int32_t tid)
{
	if (cpu >= schedule->cpus.count || schedule->cpus.items[cpu].list.count < 2)
		return;

	struct perf_turn *last = VECTOR_LAST(&schedule->cpus.items[cpu].list);

	if (last[-1].task.tid == tid)
		last->from_ns = time_ns;
}

static size_t count_begun(const struct perf_turns *turns, uint64_t time_ns)
{
	return VECTOR_COUNT_LEADING(turn, &turns->list, turn->from_ns <= time_ns);
}

// NULL outside the list, which an index that has wrapped is too, and where the turn is nobody's.
static const struct perf_turn *turn_at(const struct perf_turns *turns, size_t index)
{
	return index < turns->list.count && turns->list.items[index].task.tid != -1
		       ? &turns->list.items[index]
		       : NULL;
}

struct pt_task perf_schedule_find(const struct perf_schedule *schedule, uint32_t cpu,
				  uint64_t time_ns, enum pt_moment moment)
{
	if (cpu >= schedule->cpus.count)
		return NOBODY;

	const struct perf_turns *turns = &schedule->cpus.items[cpu];
	size_t begun = count_begun(turns, time_ns);
	const struct perf_turn *now = turn_at(turns, begun - 1);
	const struct perf_turn *last = now ?: begun ? turn_at(turns, begun - 2) : NULL;
	const struct perf_turn *next = turn_at(turns, begun) ?: turn_at(turns, begun + 1);

	if (now && moment != PT_MOMENT_SWITCHING)
		return now->task;
	if (!last || !next)
		return last ? last->task : next ? next->task : NOBODY;
	if (moment == PT_MOMENT_ENABLED || (!now && moment == PT_MOMENT_SWITCHING))
		return next->task;

	// Tracing goes on a little past a task's switch out, and starts before its switch in.
	uint64_t since_ns = time_ns - turns->list.items[begun - 1].from_ns;

	return since_ns <= next->from_ns - time_ns ? last->task : next->task;
}

void perf_schedule_forget_before(struct perf_schedule *schedule, uint64_t time_ns)
{
	VECTOR_FOR_EACH(turns, &schedule->cpus) {
		// A lookup may go back by two turns.
		size_t gone = larger(count_begun(turns, time_ns), 2) - 2;

		if (!gone)
			continue;
		turns->list.count -= gone;
		memmove(turns->list.items, turns->list.items + gone,
			turns->list.count * sizeof(*turns->list.items));
	}
}
