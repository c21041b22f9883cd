#include "sources/functions/attach.h"

#include <errno.h>

#include "base/memory.h"
#include "base/units.h"
#include "process/refusals.h"
#include "process/tracee.h"
#include "sources/functions/budget.h"
#include "sources/functions/follow.h"
#include "sources/functions/in_progress.h"
#include "sources/functions/kin.h"
#include "sources/functions/removal.h"
#include "sources/functions/rings.h"
#include "sources/functions/switching.h"
#include "sources/functions/threads.h"

struct attachment {
	struct function_source *source;
	pid_t pid;
	struct image *image;
	struct injector injector;
};

static void probe_list_deinit(probe_list *probes)
{
	VECTOR_DEINIT(probes);
}

static struct error *obstacle(struct error *error)
{
	error->errnum = EBUSY;
	return error;
}

static struct error *check_no_recorder(const struct process_memory *memory, probe_list *probes)
{
	CLEANUP(mappings_deinit) struct mappings mappings;

	TRY(mappings_init(&mappings, memory->tid));
	find_probes(memory, &mappings, probes);
	VECTOR_FOR_EACH(probe, probes)
		if (probe->recorder)
			return obstacle(error_remedy(
				error_new("another recorder, weft (pid %d), traces its functions",
					  probe->recorder),
				"stop that one or steer it with `weft ctl`, or add --sources "
				"syscalls,sched"));
	return NULL;
}

static struct error *check_thread(pid_t tid, bool may_suspend_seccomp)
{
	CLEANUP(task_status_deinit) struct task_status status;

	if (!task_status_init(&status, tid))
		return NULL;
	if (status.tracer_pid && status.tracer_pid != gettid())
		return explain_tracer(status.tracer_pid);
	if (status.is_seccomp_strict)
		return obstacle(error_remedy(error_new("it is in seccomp's strict mode"),
					     "let weft start it, or add --sources syscalls,sched"));
	if (task_is_filtered(&status) && !may_suspend_seccomp)
		return obstacle(
			error_remedy(error_new("it has a seccomp filter, which might kill it for "
					       "mapping the probe"),
				     "as root, --suspend-seccomp lifts the filter for weft's own "
				     "few calls; or add --sources syscalls,sched"));
	return NULL;
}

static struct error *open_process(pid_t pid, struct process_memory *memory)
{
	CLEANUP(task_status_deinit) struct task_status status;
	pid_t tid = live_thread(pid);

	if (pid == getpid())
		return error_new("it is weft itself");
	if (!task_status_init(&status, pid))
		return error_remedy(error_new("there is no process %d", pid), "`ps -e` lists them");
	if (status.pid != pid)
		return error_remedy(error_new("%d is a thread of process %d", pid, status.pid),
				    "give -p the id of the process");
	if (!tid)
		return error_new("it has ended");
	struct error *error = process_memory_init(memory, tid);

	return error ? explain_ptrace_refusal(error, tid) : NULL;
}

struct error *check_attachable(pid_t pid, bool may_suspend_seccomp)
{
	CLEANUP(process_memory_deinit) struct process_memory memory = NO_PROCESS_MEMORY;
	CLEANUP(probe_list_deinit) probe_list probes = { 0 };
	CLEANUP(pid_list_deinit) pid_list tids = { 0 };

	TRY(open_process(pid, &memory));
	TRY(check_no_recorder(&memory, &probes));
	list_threads(pid, &tids);
	VECTOR_FOR_EACH(tid, &tids)
		TRY(check_thread(*tid, may_suspend_seccomp));
	if (!process_is_64_bit(memory.tid))
		return error_new("it is no 64-bit program, and weft patches only x86-64 code");
	return NULL;
}

static struct error *remove_old_probes(struct function_source *source, pid_t pid)
{
	CLEANUP(process_memory_deinit) struct process_memory memory = NO_PROCESS_MEMORY;
	CLEANUP(probe_list_deinit) probe_list probes = { 0 };

	TRY(open_process(pid, &memory));
	TRY(check_no_recorder(&memory, &probes));
	VECTOR_FOR_EACH(probe, &probes) {
		struct error *error = remove_probe(source, pid, *probe);

		if (error && (error->errnum == EBUSY || error->errnum == EAGAIN))
			return error;
		// The file that is still patched gets a gap.
		error_free(error);
	}
	return NULL;
}

static void clean_descendant(struct function_source *source, pid_t pid)
{
	CLEANUP(process_memory_deinit) struct process_memory memory = NO_PROCESS_MEMORY;
	CLEANUP(probe_list_deinit) probe_list probes = { 0 };

	error_free(open_process(pid, &memory) ?: check_no_recorder(&memory, &probes));
	VECTOR_FOR_EACH(probe, &probes) {
		struct error *error = probe->recorder ? NULL : remove_probe(source, pid, *probe);

		if (error && task_lives(pid))
			notice("an earlier weft's patches stay in process %d: %s", pid,
			       error->message);
		error_free(error);
	}
}

// They are not traced, but a recorder that was killed has left its probe in those that it followed,
// and in those that were forked since.
static void clean_descendants(struct function_source *source, pid_t pid)
{
	CLEANUP(pid_list_deinit) pid_list tids = { 0 };
	uint64_t own_pause_ns = source->longest_pause_ns;

	list_threads(pid, &tids);
	list_descendant_tasks(&tids);
	VECTOR_FOR_EACH(tid, &tids)
		if (*tid != pid && task_exists(*tid, *tid))
			clean_descendant(source, *tid);
	source->longest_pause_ns = own_pause_ns;
}

// A filter may have come since the check, and no hook has yet seen it.
struct error *take_worker(struct injector *injector, const struct hold *hold)
{
	struct paused_thread *worker = hold_worker(hold);
	CLEANUP(task_status_deinit) struct task_status status;

	TRY(check_thread(worker->tid, injector->options->may_suspend_seccomp));
	if (task_status_init(&status, worker->tid) && task_is_filtered(&status) &&
	    !tracee_suspend_seccomp(worker->tid))
		return obstacle(
			error_remedy(error_errno("its seccomp filter cannot be suspended"),
				     "that needs CAP_SYS_ADMIN, and no filter on weft itself"));
	injector->thread = worker;
	injector->memory.tid = worker->tid;
	return NULL;
}

static struct error *map_probe(struct attachment *attachment)
{
	CLEANUP(hold_deinit) struct hold hold;
	CLEANUP(probe_list_deinit) probe_list probes = { 0 };
	struct injector *injector = &attachment->injector;
	uint8_t byte;

	TRY(hold_init(&hold, attachment->source, attachment->pid));
	// Memory that was opened before an exec reads as empty.
	if (!process_memory_read_some(&injector->memory, hold_worker(&hold)->registers.rip, &byte,
				      sizeof(byte)))
		return error_remedy(error_new("it has just executed another program"), "try again");
	TRY(check_no_recorder(&hold.memory, &probes));
	TRY(take_worker(injector, &hold));
	injector->patcher.stage = PATCH_PLACES;
	struct error *error = injector_build_home(injector);

	if (!error)
		error = patcher_store_notes(&injector->patcher) ?: injector_update(injector);
	injector_release_thread(injector);
	return error;
}

static struct error *check_thread_pointers(const struct attachment *attachment,
					   const struct hold *hold)
{
	const struct injection *injection = &attachment->image->injection;

	VECTOR_FOR_EACH(thread, &hold->pause.threads) {
		uint64_t key = thread->registers.fs_base + injection->key_offset;
		const struct mapping *mapping = mappings_find(&hold->mappings, key);

		if (thread->registers.fs_base && (!mapping || !mapping->writable))
			return error_new("thread %d has a thread pointer that is not libc's",
					 thread->tid);
	}
	VECTOR_FOR_EACH(thread, &hold->pause.threads) {
		if (thread->registers.fs_base)
			continue;
		thread->registers.fs_base = early_thread_pointer(injection->home);
		TRY(paused_thread_store(thread));
	}
	return NULL;
}

// A probe that comes with the exec learns this from glibc's own call.
static struct error *share_rseq_offset(const struct attachment *attachment, const struct hold *hold)
{
	uint64_t offset = 0;

	VECTOR_FOR_EACH(thread, &hold->pause.threads) {
		struct tracee_rseq rseq = tracee_rseq(thread->tid);
		uint64_t own_offset = rseq.area - thread->registers.fs_base;

		if (!rseq.area || rseq.signature != SEQUENCE_SIGNATURE ||
		    (offset && offset != own_offset))
			return NULL;
		offset = own_offset;
	}
	if (!attachment->injector.patcher.executable->elf->for_glibc ||
	    !is_libc_rseq_offset(offset))
		return NULL;
	return injector_put(&attachment->injector, HOME_OFFSET(state.rseq_offset), &offset,
			    sizeof(offset));
}

static struct error *patch(struct attachment *attachment)
{
	CLEANUP(hold_deinit) struct hold hold;
	struct injector *injector = &attachment->injector;

	TRY(hold_init(&hold, attachment->source, attachment->pid));
	if (!image_is_in(attachment->image, &hold.memory))
		return error_remedy(error_new("it has just executed another program"), "try again");
	TRY(take_worker(injector, &hold));
	// For the libraries that have come meanwhile.
	struct error *error = injector_update(injector);

	injector_release_thread(injector);
	TRY(error);
	TRY(check_thread_pointers(attachment, &hold));
	TRY(share_rseq_offset(attachment, &hold));
	TRY(switch_held_process(&hold, attachment->image, &injector->patcher.failures));
	hold_release(&hold);
	adopt_calls_in_progress(&hold, attachment->image);
	return NULL;
}

static struct error *persist(struct error *step(struct attachment *), struct attachment *attachment)
{
	struct error *error;

	for (int attempt = 0; should_retry(error = step(attachment), attempt); attempt++)
		continue;
	return error;
}

static struct error *attach(struct attachment *attachment)
{
	struct function_source *source = attachment->source;
	struct injector *injector = &attachment->injector;
	struct image *image = attachment->image;

	TRY(injector_init(injector, &image->injection, live_thread(attachment->pid),
			  &source->modules, &source->injection_options));
	injector->filtered |= any_thread_is_filtered(attachment->pid);
	source->attached_uid = injector->status.uid;
	injector->patcher.is_attaching = true;
	patcher_note_files(&injector->patcher, &injector->mappings);
	TRY(remove_old_probes(source, attachment->pid));
	clean_descendants(source, attachment->pid);
	TRY(persist(map_probe, attachment));
	injector->patcher.stage = PATCH_STUBS;
	// The thread through which it looks may have ended; the pause then does this.
	error_free(patcher_update(&injector->patcher));
	TRY(persist(patch, attachment));

	struct traced_thread *thread = *VECTOR_LAST(&source->threads);

	image->pid = attachment->pid;
	report_failures(source, thread, &injector->patcher.failures, source->clock->now.ns);
	budget_meet_process(thread->process);
	image_pool(image)->control.now = trace_clock_ticks(source->clock);
	return NULL;
}

static struct error *remove_own_probe(struct function_source *source, const struct image *image,
				      pid_t pid)
{
	return remove_probe(source, pid,
			    (struct probe_place){ image->injection.home, image->injection.cookie });
}

struct error *attach_to_process(struct function_source *source, pid_t pid)
{
	source->attached_pid = pid;

	struct attachment attachment = { source, pid, NEW(struct image) };
	struct error *error = attach(&attachment);

	injector_deinit(&attachment.injector);
	if (!error) {
		VECTOR_PUSH(&source->images, attachment.image);
		return NULL;
	}
	injection_deinit(&attachment.image->injection);
	if (attachment.image->injection.cookie)
		error_free(remove_own_probe(source, attachment.image, pid));
	free(attachment.image);
	return error;
}

static struct error *detach_from(struct function_source *source, struct image *image, pid_t pid,
				 const struct process_memory *memory)
{
	TRY(remove_own_probe(source, image, pid));
	source->restored_processes++;
	return NULL;
}

static void report_unrestored(struct function_source *source, pid_t pid, const struct error *why)
{
	AUTO_FREE char *remark =
		xasprintf("weft's patches stay, and record nothing, in %s", why->message);

	trace_writer_add_remark(source->writer, remark);
	error_report(
		error_remedy(error_new("%s", remark),
			     "once that is out of the way, `weft record -p %d -d 1ms -o "
			     "/dev/null` takes them out",
			     source->attached_pid && task_descends_from(pid, source->attached_pid)
				     ? source->attached_pid
				     : pid));
	source->totals.left_patches = true;
}

void detach_from_all(struct function_source *source)
{
	bool is_any_left = false;
	pid_t failed = 0;

	VECTOR_FOR_EACH(image, &source->images)
		is_any_left |= shared_pool_in_use(&(*image)->injection.pool);
	source->longest_pause_ns = 0;
	struct error *error =
		is_any_left ? visit_traced_processes(source, detach_from, &failed) : NULL;

	if (error)
		report_unrestored(source, failed, error);
	else if (source->attached_pid && source->restored_processes)
		notice("detached from process %d%s, which was paused for %.3f ms",
		       source->attached_pid,
		       source->restored_processes > 1 ? " and its children" : "",
		       (double)source->longest_pause_ns / NS_PER_MS);
	error_free(error);
}
