#include "sources/functions/kin.h"

#include <errno.h>

// A program that forks without end must not hold us.
enum {
	VISIT_ROUNDS_MAX = 8
};

bool task_is_kin(const struct function_source *source, pid_t tid)
{
	CLEANUP(task_status_deinit) struct task_status status = { 0 };

	if (!source->attached_pid)
		return task_descends_from_us(tid);
	return task_status_init(&status, tid) && status.pid != getpid() &&
	       (status.pid == source->attached_pid || status.uid == source->attached_uid ||
		task_descends_from(tid, source->attached_pid));
}

bool image_is_in(const struct image *image, const struct process_memory *memory)
{
	uint64_t cookie, address = image->injection.home + HOME_OFFSET(config.cookie);

	return process_memory_read_some(memory, address, &cookie, sizeof(cookie)) ==
		       sizeof(cookie) &&
	       cookie == image->injection.cookie;
}

// weft is no subreaper of a process that it attached to, so there orphans are known by their
// events.
void list_kin(const struct function_source *source, pid_list *tids)
{
	const struct map *known = &source->processes_by_pid;

	list_threads(source->attached_pid ?: getpid(), tids);
	MAP_FOR_EACH(entry, known) {
		pid_t pid = (pid_t)entry->key;

		if (source->attached_pid && pid != source->attached_pid &&
		    !task_descends_from(pid, source->attached_pid))
			list_threads(pid, tids);
	}
	list_descendant_tasks(tids);
}

// A leader that has ended has no memory, so the first thread that lives stands for its process.
static struct error *visit_thread(struct function_source *source, process_visitor *visit, pid_t tid,
				  struct map *met, pid_t *pid)
{
	CLEANUP(process_memory_deinit) struct process_memory memory = NO_PROCESS_MEMORY;
	CLEANUP(task_status_deinit) struct task_status status;

	if (!task_status_init(&status, tid) || map_find(met, (uint64_t)status.pid) ||
	    !task_is_kin(source, tid))
		return NULL;
	struct error *error = process_memory_init(&memory, tid);

	if (task_has_ended(tid)) {
		error_free(error);
		return NULL;
	}
	*pid = status.pid;
	*map_insert(met, (uint64_t)status.pid) = true;
	if (error && !function_source_has_process(source, status.pid))
		error_free(TAKE(error));
	VECTOR_FOR_EACH(image, &source->images)
		if (!error && image_is_in(*image, &memory))
			error = visit(source, *image, status.pid, &memory);
	if (error && (error->errnum == ESRCH || !task_lives(status.pid)))
		error_free(TAKE(error));
	return error_context(error, "process %d", status.pid);
}

struct error *visit_traced_processes(struct function_source *source, process_visitor *visit,
				     pid_t *failed)
{
	CLEANUP(map_deinit) struct map met = { 0 }; // by process id
	struct error *first = NULL;

	for (size_t round = 0, before = SIZE_MAX; round < VISIT_ROUNDS_MAX && met.count != before;
	     round++) {
		CLEANUP(pid_list_deinit) pid_list tids = { 0 };

		before = met.count;
		list_kin(source, &tids);
		VECTOR_FOR_EACH(tid, &tids) {
			pid_t pid = 0;
			struct error *error = visit_thread(source, visit, *tid, &met, &pid);

			if (error && !first && failed)
				*failed = pid;
			first = error_first(first, error);
		}
	}
	return first;
}
