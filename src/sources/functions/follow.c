#include "sources/functions/follow.h"

#include <fcntl.h>

#include "base/memory.h"
#include "process/exec_target.h"
#include "process/tracee.h"
#include "sources/functions/kin.h"
#include "sources/functions/rings.h"
#include "sources/functions/threads.h"

static bool read_home(const struct process_memory *memory, const struct ring *ring, size_t offset,
		      void *value, size_t size)
{
	struct error *error =
		process_memory_read(memory, ring->image->injection.home + offset, value, size);
	bool read = !error;

	error_free(error);
	return read;
}

static bool owns_ring(const struct process_memory *memory, const struct ring *ring)
{
	size_t entry = (size_t)(ring->inner_tid & (THREAD_ID_LIMIT - 1)) * sizeof(uint16_t);
	uint16_t index;

	return image_is_in(ring->image, memory) &&
	       read_home(memory, ring, HOME_OFFSET(tables.by_tid) + entry, &index, sizeof(index)) &&
	       index == ring->index;
}

static struct error *open_asker(const struct function_source *source, const struct ring *ring,
				struct process_memory *memory)
{
	size_t writer = HOME_OFFSET(writers) + ring->index * sizeof(struct writer);
	pid_t tid = ring->thread->tid;
	uint32_t asking = 0;

	TRY(process_memory_init(memory, tid));
	read_home(memory, ring, writer + offsetof(struct writer, asking), &asking, sizeof(asking));
	if (!asking || !owns_ring(memory, ring) || !task_is_kin(source, tid))
		return error_new("thread %d did not make the request that bears its id", tid);
	return NULL;
}

static bool translate_if_owner(const struct ring *ring, pid_t tid, struct record_begin *ids)
{
	CLEANUP(process_memory_deinit) struct process_memory memory = NO_PROCESS_MEMORY;
	CLEANUP(task_status_deinit) struct task_status status;

	if (!task_status_init(&status, tid) || status.inner_tid != ring->inner_tid)
		return false;
	error_free(process_memory_init(&memory, tid));
	if (!owns_ring(&memory, ring))
		return false;
	ids->pid = status.pid;
	ids->tid = tid;
	ids->parent_pid = ids->parent_pid ? status.parent_pid : 0;
	return true;
}

void translate_ids(const struct function_source *source, const struct ring *ring,
		   struct record_begin *ids)
{
	pid_list tids = { 0 };

	list_kin(source, &tids);
	for (size_t i = tids.count; i-- > 0 && !translate_if_owner(ring, tids.items[i], ids);)
		continue;
	VECTOR_DEINIT(&tids);
}

void report_failures(struct function_source *source, const struct traced_thread *thread,
		     error_list *failures, uint64_t time_ns)
{
	VECTOR_FOR_EACH(failure, failures) {
		ledger_add_gap(source->ledger, thread->trace_thread, time_ns, LOST_UNKNOWN,
			       (*failure)->message);
		error_free(*failure);
	}
	VECTOR_DEINIT(failures);
}

static void patch_libraries(struct function_source *source, const struct ring *ring,
			    uint64_t time_ns)
{
	CLEANUP(process_memory_deinit) struct process_memory memory = NO_PROCESS_MEMORY;
	CLEANUP(patcher_deinit)
	struct patcher patcher = {
		.stage = PATCH_CODE,
		.modules = &source->modules,
		.memory = &memory,
		.home = ring->image->injection.home,
		.key_offset = ring->image->injection.key_offset,
	};
	struct error *error = open_asker(source, ring, &memory) ?: patcher_update(&patcher);

	if (error)
		VECTOR_PUSH(&patcher.failures, error_context(error, "new libraries are untraced"));
	report_failures(source, ring->thread, &patcher.failures, time_ns);
}

static bool is_traced_by_us(pid_t tid)
{
	CLEANUP(task_status_deinit) struct task_status status;

	return task_status_init(&status, tid) && status.tracer_pid == gettid();
}

static struct error *seize(struct function_source *source, pid_t tid)
{
	CLEANUP(task_status_deinit) struct task_status status = { 0 };
	// One that did not wait for its release may still be ours.
	struct error *error = map_find(&source->seized, (uint64_t)tid) && is_traced_by_us(tid)
				      ? NULL
				      : tracee_seize(tid);

	if (!error) {
		*map_insert(&source->seized, (uint64_t)tid) = SEIZED_FOR_EXEC;
		return NULL;
	}
	if (!task_status_init(&status, tid) || !status.tracer_pid)
		return error_remedy(error, "see `weft doctor`");
	error_free(error);
	return error_remedy(
		error_new("process %d, a debugger or tracer, is attached to it", status.tracer_pid),
		"start weft outside the debugger, or tell that not to follow children");
}

static void release(struct function_source *source, pid_t tid)
{
	uint64_t *seizure = map_find(&source->seized, (uint64_t)tid);

	if (seizure) {
		*seizure = SEIZED_TO_RELEASE;
		tracee_interrupt(tid);
	}
}

struct error *follow_exec(struct function_source *source, struct traced_thread *thread,
			  int directory_fd, const char *path)
{
	if (!exec_gains_privileges(thread->tid, directory_fd, path))
		return seize(source, thread->tid);
	process_set_unfollowed(thread->process, path,
			       error_new("it is set-uid or has capabilities, which tracing would "
					 "take away"),
			       source->clock->now.ns);
	return NULL;
}

static void answer_exec(struct function_source *source, const struct ring *ring,
			const struct record_exec *target)
{
	CLEANUP(process_memory_deinit) struct process_memory memory = NO_PROCESS_MEMORY;
	struct traced_thread *thread = ring->thread;
	struct error *error = open_asker(source, ring, &memory);
	AUTO_FREE char *path = error ? NULL : process_memory_read_path(&memory, target->path);

	if (!error)
		error = follow_exec(source, thread, target->directory_fd, path ?: "");
	// Had the thread died before the seizure, its id could by now be a stranger's.
	if (!error && !task_is_kin(source, thread->tid))
		release(source, thread->tid);
	if (error)
		process_set_unfollowed(thread->process, path ?: "a program", error,
				       source->clock->now.ns);
}

void answer_request(struct function_source *source, struct ring *ring,
		    const struct request *request)
{
	struct traced_thread *thread = ring->thread;
	bool is_awaited = !source->declines_requests && ring_take_request(ring, request->ticket);

	if (request->type == RECORD_ASK_RELEASE) {
		// It does no harm to a thread that has gone on.
		process_set_unfollowed(thread->process, NULL, NULL, 0);
		release(source, thread->tid);
	} else if (request->type == RECORD_ASK_SEIZE && !is_awaited) {
		process_set_unfollowed(thread->process, "a program",
				       error_new("weft was held up at its exec"), request->time_ns);
	}
	if (!is_awaited || source->stopped)
		return;
	if (request->type == RECORD_ASK_PATCH)
		patch_libraries(source, ring, request->time_ns);
	else if (request->type == RECORD_ASK_SEIZE)
		answer_exec(source, ring, &request->exec);
}

static void leave_old_program(struct function_source *source, struct traced_process *process,
			      uint64_t time_ns)
{
	VECTOR_FOR_EACH(thread, &source->threads) {
		if ((*thread)->process == process) {
			thread_leave_image(source, *thread, time_ns);
			(*thread)->dead = (*thread)->tid != process->pid;
			(*thread)->zombie = false;
		}
	}
	side_stacks_deinit(&process->sides);
}

struct error *enter_program(struct function_source *source, pid_t pid)
{
	uint64_t time_ns = source->clock->now.ns;
	struct traced_thread *leader = thread_get(source, pid, pid, 0, time_ns);
	AUTO_FREE char *path = proc_link(pid, "exe") ?: xstrdup("an unreadable program");
	AUTO_FREE struct image *image = NEW(struct image);
	error_list failures = { 0 };

	leave_old_program(source, leader->process, time_ns);
	thread_refresh_name(source, leader);

	struct error *error = injection_init(&image->injection, pid, &source->modules,
					     &source->injection_options, &failures);

	report_failures(source, leader, &failures, time_ns);
	if (error && !source->started)
		return error_context(error, "cannot trace %s", path);
	process_set_unfollowed(leader->process, path, error, time_ns);
	process_confirm_unfollowed(source, leader);
	if (error)
		return NULL;
	trace_writer_add_process(source->writer, leader->trace_thread, time_ns,
				 &(struct process_change){ PROCESS_EXEC, .path = path });
	leader->tracker.is_first_program = !source->started;
	call_tracker_stall(&leader->tracker, time_ns, trace_clock_peek_ns(source->clock));
	leader->process->executable_inode = image->injection.executable_inode;
	image->pid = pid;
	image_pool(image)->control.now = trace_clock_ticks(source->clock);
	VECTOR_PUSH(&source->images, TAKE(image));
	return NULL;
}
