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
#include "sources/polling.h"

// Only forks, execs and exits come while every part is disabled.
#define DISABLED_PATIENCE_NS (50 * NS_PER_MS)

enum {
	RING_SIZE = 16 << 20,
	ROUND_RECORDS_LIMIT = 1 << 15,
	BUSY_RECORDS = 1 << 10, // in a round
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
	for (int is_32_bit = 0; is_32_bit < KERNEL_ABIS; is_32_bit++)
		for (uint32_t number = 0; number <= CAPTURED_NUMBER_LIMIT; number++)
			shared->rules[is_32_bit][number] = syscall_capture_rules(
				choice, kernel_abi(is_32_bit),
				number < CAPTURED_NUMBER_LIMIT ? number : UINT32_MAX);
}

// A list may name other CPUs' calls too, as in open,openat, so that one command suits all.
static void warn_of_absent_calls(const struct syscall_choice *choice)
{
	bool names_any = false;

	for (enum syscall_abi abi = 0; abi < SYSCALL_ABIS; abi++)
		names_any |= syscall_choice_names_any(choice, abi);
	if (names_any && !syscall_choice_names_any(choice, this_cpu.abi) &&
	    !syscall_choice_names_any(choice, this_cpu.abi_32))
		notice("%s has none of the system calls that -e chose; try a newer one, such as "
		       "openat for open, or a class",
		       this_cpu.name);
}

// A sleep that weft has interrupted ends in restart_syscall, whichever calls were chosen.
static void watch_restarts(struct kernel_source *source)
{
	for (int is_32_bit = 0; is_32_bit < KERNEL_ABIS; is_32_bit++) {
		struct capture_rules *rules =
			&source->programs.shared->rules[is_32_bit][restart_number(is_32_bit)];

		source->tasks.hides_restarts |= !rules->is_wanted;
		rules->is_wanted = true;
	}
}

static void find_sleepers(struct kernel_source *source)
{
	if (source->options.syscalls)
		kernel_tasks_find_sleepers(&source->tasks, source->options.syscalls);
}

static void find_threads(struct kernel_source *source, pid_t pid)
{
	pid_list tids = { 0 };

	list_threads(pid, &tids);
	VECTOR_FOR_EACH(tid, &tids)
		kernel_task_get(&source->tasks, pid, *tid, NULL);
	VECTOR_DEINIT(&tids);
	find_sleepers(source);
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
	if (options->syscalls) {
		warn_of_absent_calls(options->syscalls);
		fill_rules(source->programs.shared, options->syscalls);
	}
	if (options->syscalls && options->with_functions)
		watch_restarts(source);
	source->ring = ring_buffer__new(source->programs.events_fd, take_record, source, NULL);
	return source->ring ? NULL : error_errno("cannot map the kernel's ring");
}

struct error *kernel_source_create(const struct kernel_options *options, struct ledger *ledger,
				   struct kernel_source **source)
{
	AUTO_DESTROY(kernel_source) struct kernel_source *made = NEW(struct kernel_source);

	made->options = *options;
	made->tasks = (struct kernel_tasks){ ledger, &made->user, !options->with_functions };
	made->tasks.parts = (options->syscalls ? KERNEL_PART(KERNEL_SYSCALLS) : 0) |
			    (options->with_sched ? KERNEL_PART(KERNEL_SCHED) : 0);
	made->attached = -1;
	if (options->attach_pid)
		TRY(open_attached(made, options->attach_pid));
	TRY(load(made));
	if (options->child)
		TRY(programs_mark_child(&made->programs, options->child));
	for (size_t i = 0; i < options->user_object_count; i++)
		TRY(user_programs_add(&made->user, &made->programs, options->user_objects[i]));
	*source = TAKE(made);
	return NULL;
}

struct error *kernel_source_attach(struct kernel_source *source)
{
	return programs_attach(&source->programs, source->tasks.parts);
}

void kernel_source_begin(struct kernel_source *source, const char *path)
{
	const struct kernel_options *options = &source->options;

	source->tasks.ledger->kernel_follows_tasks = true;
	if (options->child)
		kernel_task_get(&source->tasks, options->child, options->child, basename(path));
	if (options->attach_pid)
		find_threads(source, options->attach_pid);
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

static unsigned enabled_parts(const struct kernel_source *source)
{
	return source->tasks.parts & ~source->tasks.off;
}

uint64_t kernel_source_patience(const struct kernel_source *source)
{
	if (is_behind(source))
		return 0;
	return enabled_parts(source) || source->tasks.watcher
		       ? polling_patience(source->round_records >= BUSY_RECORDS)
		       : DISABLED_PATIENCE_NS;
}

static void poll_until(struct kernel_source *source, uint64_t time_ns)
{
	while (kernel_source_poll(source) < time_ns && is_behind(source))
		continue;
}

const struct programs *kernel_source_programs(const struct kernel_source *source)
{
	return &source->programs;
}

struct kernel_tasks *kernel_source_tasks(struct kernel_source *source)
{
	return &source->tasks;
}

void kernel_source_catch_up(struct kernel_source *source)
{
	poll_until(source, trace_clock_peek_ns(source->tasks.ledger->clock));
}

static void detach_unneeded(struct kernel_source *source)
{
	if (!enabled_parts(source))
		user_programs_detach(&source->user);
	programs_narrow(&source->programs, enabled_parts(source));
}

static void disable(struct kernel_source *source, unsigned parts)
{
	uint64_t now = trace_clock_peek_ns(source->tasks.ledger->clock);

	programs_toggle(&source->programs, parts);
	kernel_tasks_fade(&source->tasks, parts, now);
	poll_until(source, now);
	kernel_tasks_disable_faded(&source->tasks);
}

static struct error *enable(struct kernel_source *source, unsigned parts)
{
	const struct trace_clock *clock = source->tasks.ledger->clock;

	if (!enabled_parts(source))
		TRY(user_programs_attach_again(&source->user));
	TRY(programs_attach(&source->programs, enabled_parts(source) | parts));
	kernel_source_catch_up(source);
	kernel_tasks_enable(&source->tasks, parts, trace_clock_peek_ns(clock));
	programs_toggle(&source->programs, parts);
	if (parts & KERNEL_PART(KERNEL_SYSCALLS))
		find_sleepers(source);
	return NULL;
}

struct error *kernel_source_switch(struct kernel_source *source, unsigned parts, bool on)
{
	struct error *error = NULL;

	parts &= on ? source->tasks.off : enabled_parts(source);
	if (parts && on)
		error = enable(source, parts);
	else if (parts)
		disable(source, parts);
	detach_unneeded(source);
	return error;
}

struct kernel_status kernel_source_status(const struct kernel_source *source)
{
	return (struct kernel_status){ enabled_parts(source), source->tasks.syscalls };
}

bool kernel_source_has_process(const struct kernel_source *source, pid_t pid)
{
	return source->options.all_processes || map_find(&source->tasks.live_pids, (uint64_t)pid);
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
		"is placed by the scheduler's account of the thread's time, and such a wake-up is "
		"missing",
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
