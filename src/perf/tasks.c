#include "perf/tasks.h"

#include <string.h>

#include "base/memory.h"
#include "trace/event.h"

// The tasks that have had one id, in order of birth.
struct lives {
	VECTOR(struct perf_task *) list;
};

static struct lives *lives_at(uint64_t value)
{
	return (struct lives *)(uintptr_t)value; // NOLINT(performance-no-int-to-ptr)
}

static void lives_destroy(struct lives *lives)
{
	VECTOR_FOR_EACH(task, &lives->list)
		free(*task);
	VECTOR_DEINIT(&lives->list);
	free(lives);
}

void perf_tasks_deinit(struct perf_tasks *tasks)
{
	MAP_FOR_EACH(entry, &tasks->lives_of_id)
		lives_destroy(lives_at(entry->value));
	map_deinit(&tasks->lives_of_id);
	map_deinit(&tasks->living_of_pid);
}

struct pt_task perf_task_ids(int32_t pid, int32_t tid, uint32_t cpu)
{
	if (tid > 0)
		return (struct pt_task){ pid > 0 ? pid : -1, tid };
	return (struct pt_task){ tid == 0 ? 0 : -1, cpu < PERF_CPUS_MAX ? -2 - (int32_t)cpu : -1 };
}

static uint64_t key_of(struct pt_task ids)
{
	return (uint64_t)(ids.tid < 0 && ids.pid == 0) << 32 | (uint32_t)ids.tid;
}

struct perf_task *perf_tasks_find(const struct perf_tasks *tasks, struct pt_task ids,
				  uint64_t time_ns)
{
	const uint64_t *found = map_find(&tasks->lives_of_id, key_of(ids));

	if (!found)
		return NULL;

	const struct lives *lives = lives_at(*found);
	size_t low = 0, high = lives->list.count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(lives->list.items[middle]->born_ns <= time_ns ? &low : &high) = middle;
	}
	return lives->list.items[low];
}

static void set_first_name(const struct perf_tasks *tasks, struct perf_task *task)
{
	struct pt_task ids = task->ids;
	const char *kind = ids.pid == 0 ? "swapper" : "unknown";

	if (ids.tid > 0) {
		const struct perf_task *leader =
			perf_tasks_find(tasks, (struct pt_task){ ids.pid, ids.pid }, task->born_ns);

		if (leader && ids.pid != ids.tid)
			memcpy(task->name, leader->name, sizeof(task->name));
	} else if (ids.tid < -1) {
		snprintf(task->name, sizeof(task->name), "%s/%u", kind, (uint16_t)(-2 - ids.tid));
	} else {
		snprintf(task->name, sizeof(task->name), "%s", kind);
	}
}

struct perf_task *perf_tasks_add(struct perf_tasks *tasks, struct pt_task ids, uint64_t time_ns)
{
	struct perf_task *earlier = perf_tasks_find(tasks, ids, UINT64_MAX);
	struct perf_task *task = NEW(struct perf_task);

	// Its exit was not recorded.
	if (earlier)
		perf_tasks_end(tasks, earlier, time_ns);
	if (ids.tid > 0 && ids.pid < 0)
		ids.pid = ids.tid;
	*task = (struct perf_task){ ids, NO_THREAD, .born_ns = time_ns };
	set_first_name(tasks, task);

	uint64_t *lives = map_insert(&tasks->lives_of_id, key_of(ids));

	if (!*lives)
		*lives = (uintptr_t)NEW(struct lives);
	VECTOR_PUSH(&lives_at(*lives)->list, task);
	++*map_insert(&tasks->living_of_pid, (uint32_t)ids.pid);
	return task;
}

struct perf_task *perf_tasks_meet(struct perf_tasks *tasks, struct pt_task ids, uint64_t time_ns)
{
	struct perf_task *task = perf_tasks_find(tasks, ids, time_ns);

	return task && (ids.pid < 0 || ids.pid == task->ids.pid)
		       ? task
		       : perf_tasks_add(tasks, ids, time_ns);
}

bool perf_tasks_end(struct perf_tasks *tasks, struct perf_task *task, uint64_t time_ns)
{
	if (task->has_exited)
		return false;
	task->has_exited = true;
	task->exited_ns = time_ns;

	uint64_t *living = map_find(&tasks->living_of_pid, (uint32_t)task->ids.pid);

	if (!living || --*living)
		return false;
	map_remove(&tasks->living_of_pid, (uint32_t)task->ids.pid);
	return true;
}

void perf_tasks_revive(struct perf_tasks *tasks, struct perf_task *task)
{
	task->has_exited = false;
	// An exec leaves no other thread, though the one that made it has no record of an exit.
	*map_insert(&tasks->living_of_pid, (uint32_t)task->ids.pid) = 1;
}

static void forget_lives(struct lives *lives, uint64_t time_ns)
{
	size_t kept = 0;

	VECTOR_FOR_EACH(task, &lives->list) {
		if ((*task)->has_exited && (*task)->exited_ns < time_ns)
			free(*task);
		else
			lives->list.items[kept++] = *task;
	}
	lives->list.count = kept;
}

void perf_tasks_forget_before(struct perf_tasks *tasks, uint64_t time_ns)
{
	struct map kept = { 0 };

	MAP_FOR_EACH(entry, &tasks->lives_of_id) {
		forget_lives(lives_at(entry->value), time_ns);
		if (lives_at(entry->value)->list.count)
			*map_insert(&kept, entry->key) = entry->value;
		else
			lives_destroy(lives_at(entry->value));
	}
	map_deinit(&tasks->lives_of_id);
	tasks->lives_of_id = kept;
}
