#include "sources/kernel/source.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "base/units.h"
#include "probe/own_calls.h"
#include "sources/kernel/programs.h"
#include "sources/kernel/tasks.h"
#include "sources/polling.h"

enum {
	RING_SIZE = 16 << 20,
	ROUND_RECORDS_LIMIT = 1 << 15,
};

struct kernel_source {
	struct kernel_options options;
	struct programs programs;
	struct user_programs user;
	struct ring_buffer *ring;
	struct kernel_tasks tasks;
	int attached; // a pidfd, or -1
	uint32_t round_records;
	uint64_t last_record_ns;
};

static int take_record(void *context, void *bytes, size_t size)
{
	struct kernel_source *source = context;
	const struct kernel_record *record = bytes;

	kernel_tasks_take(&source->tasks, record, size);
	source->last_record_ns = record->time_ns;
	// The other sources must have their turn, however fast records come.
	return ++source->round_records == ROUND_RECORDS_LIMIT ? -EAGAIN : 0;
}

static struct error *open_attached(struct kernel_source *source, pid_t pid)
{
	if (pid == getpid())
		return error_new("process %d is weft itself", pid);
	source->attached = (int)syscall(SYS_pidfd_open, pid, 0);
	if (source->attached >= 0)
		return NULL;
	CLEANUP(task_status_deinit) struct task_status status;

	if (task_status_init(&status, pid) && status.pid != pid)
		return error_remedy(error_new("%d is a thread of process %d", pid, status.pid),
				    "give -p the id of the process");
	return error_remedy(error_new("there is no process %d", pid), "`ps -e` lists them");
}

static void fill_rules(struct kernel_shared *shared, const struct syscall_choice *choice)
{
	for (enum syscall_abi abi = 0; abi < SYSCALL_ABIS; abi++)
		for (uint32_t number = 0; number <= CAPTURED_NUMBER_LIMIT; number++)
			shared->rules[abi][number] = syscall_capture_rules(
				choice, abi, number < CAPTURED_NUMBER_LIMIT ? number : UINT32_MAX);
}

// A thread that sleeps on shows nothing to BPF, but /proc knows its call.
static void find_sleepers(struct kernel_source *source, pid_t pid)
{
	const struct syscall_choice *choice = source->options.syscalls;
	pid_list tids = { 0 };

	list_threads(pid, &tids);
	VECTOR_FOR_EACH(tid, &tids) {
		struct kernel_task *task = kernel_task_get(&source->tasks, pid, *tid, NULL);
		struct kernel_call call = { 0 };
		struct task_call found;

		if (!choice || !task_system_call(*tid, &found) ||
		    !syscall_capture_rules(choice, ABI_X86_64, found.number).is_wanted)
			continue;
		call.number = found.number;
		for (size_t i = 0; i < KERNEL_ARGUMENTS; i++)
			call.arguments[i] = found.arguments[i];
		kernel_task_note_sleep(&source->tasks, task, &call);
	}
	VECTOR_DEINIT(&tids);
}

static struct error *load(struct kernel_source *source)
{
	const struct kernel_options *options = &source->options;
	struct stat own_namespace;

	if (stat("/proc/self/ns/pid", &own_namespace))
		return error_remedy(error_errno("cannot read /proc/self/ns/pid"), "mount /proc");
	const struct kernel_config config = {
		.own_call_key = options->with_functions ? OWN_CALL_KEY : 0,
		.pid_namespace = (uint32_t)own_namespace.st_ino,
		.recorder_pid = (uint32_t)getpid(),
		.attach_pid = (uint32_t)options->attach_pid,
		.all_processes = options->all_processes,
		.with_syscalls = options->syscalls != NULL,
		.with_sched = options->with_sched,
		.with_paths = options->syscalls && options->syscalls->with_paths,
	};

	TRY(programs_init(&source->programs, &config, RING_SIZE));
	if (options->syscalls)
		fill_rules(source->programs.shared, options->syscalls);
	source->ring = ring_buffer__new(source->programs.events_fd, take_record, source, NULL);
	return source->ring ? NULL : error_errno("cannot map the kernel's ring");
}

struct error *kernel_source_create(const struct kernel_options *options, struct ledger *ledger,
				   struct kernel_source **source)
{
	AUTO_DESTROY(kernel_source) struct kernel_source *made = NEW(struct kernel_source);

	made->options = *options;
	made->tasks = (struct kernel_tasks){ ledger, &made->user, !options->with_functions };
	made->attached = -1;
	if (options->attach_pid)
		TRY(open_attached(made, options->attach_pid));
	TRY(load(made));
	if (options->child)
		TRY(programs_mark_child(&made->programs, options->child));
	for (size_t i = 0; i < options->user_object_count; i++)
		TRY(user_programs_add(&made->user, &made->programs, options->user_objects[i]));
	TRY(programs_attach(&made->programs));
	*source = TAKE(made);
	return NULL;
}

void kernel_source_begin(struct kernel_source *source, const char *path)
{
	const struct kernel_options *options = &source->options;

	source->tasks.ledger->kernel_follows_tasks = true;
	if (options->child)
		kernel_task_get(&source->tasks, options->child, options->child, basename(path));
	if (options->attach_pid)
		find_sleepers(source, options->attach_pid);
}

static bool is_behind(const struct kernel_source *source)
{
	return source->round_records == ROUND_RECORDS_LIMIT;
}

uint64_t kernel_source_poll(struct kernel_source *source)
{
	const struct ledger *ledger = source->tasks.ledger;
	uint64_t time_ns = trace_clock_peek_ns(ledger->clock);

	source->round_records = 0;
	ring_buffer__consume(source->ring);
	if (is_behind(source))
		time_ns = ledger_time(ledger, source->last_record_ns);
	return polling_settled_ns(time_ns);
}

uint64_t kernel_source_patience(const struct kernel_source *source)
{
	if (is_behind(source))
		return 0;
	return polling_patience(source->round_records > 0);
}

bool kernel_source_has_tasks(struct kernel_source *source)
{
	struct pollfd ended = { source->attached, POLLIN };

	if (poll(&ended, 1, 0) != 1 || kernel_tasks_any_alive(&source->tasks))
		return true;
	// Its last children may be known only to the ring.
	kernel_source_poll(source);
	return source->round_records;
}

static void remark_on_unreported(const struct ledger *ledger, uint64_t count)
{
	AUTO_FREE char *remark = xasprintf(
		"the kernel did not report %s of the context switches and wake-ups; such a switch "
		"is placed at the thread's nearest sign of life, and such a wake-up is missing",
		format_count(count).text);

	trace_writer_add_remark(ledger->writer, remark);
}

static void report_last_losses(struct kernel_source *source, uint64_t time_ns)
{
	struct ledger *ledger = source->tasks.ledger;
	uint64_t lost = source->programs.shared->lost - source->tasks.reported_lost;

	if (!ledger->threads.count)
		return;
	if (lost)
		ledger_add_gap(ledger, 0, time_ns, lost, KERNEL_RING_WAS_FULL);
	if (source->programs.shared->unreported)
		remark_on_unreported(ledger, source->programs.shared->unreported);
	if (programs_were_skipped(&source->programs))
		ledger_add_gap(ledger, 0, time_ns, LOST_UNKNOWN,
			       "the kernel skipped a BPF program that was already running");
}

uint64_t kernel_source_stop(struct kernel_source *source)
{
	user_programs_detach(&source->user);
	programs_detach(&source->programs);
	do
		kernel_source_poll(source);
	while (is_behind(source));
	uint64_t now = trace_clock_update(source->tasks.ledger->clock);

	kernel_tasks_end_all(&source->tasks, now);
	report_last_losses(source, now);
	return source->tasks.syscalls;
}

void kernel_source_destroy(struct kernel_source *source)
{
	ring_buffer__free(source->ring);
	user_programs_deinit(&source->user);
	programs_deinit(&source->programs);
	kernel_tasks_deinit(&source->tasks);
	cleanup_close(&source->attached);
	free(source);
}
