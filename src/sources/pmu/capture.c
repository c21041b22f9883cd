#include "sources/pmu/capture.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "sources/pmu/existing.h"
#include "sources/polling.h"

// Pairs that are closer would add more noise to a line's slope than NTP does.
#define PAIR_INTERVAL_NS (10 * NS_PER_MS)

struct error *pmu_capture_init(struct pmu_capture *capture, const struct pmu_request *request,
			       struct ledger *ledger)
{
	*capture = (struct pmu_capture){ ledger, request->target, .kernel_text = NO_KERNEL_TEXT };
	return pmu_events_init(&capture->events, request);
}

void pmu_capture_deinit(struct pmu_capture *capture)
{
	pmu_reader_cleanup(&capture->reader);
	pmu_processes_cleanup(&capture->processes);
	perf_session_cleanup(&capture->session);
	code_catalog_cleanup(&capture->catalog);
	code_map_cleanup(&capture->map);
	code_finder_cleanup(&capture->finder);
	mapped_files_cleanup(&capture->files);
	kernel_text_deinit(&capture->kernel_text);
	tick_history_deinit(&capture->ticks);
	pmu_events_deinit(&capture->events);
}

static uint64_t time_of(void *context, uint64_t kernel_ns)
{
	return ledger_time(((struct pmu_capture *)context)->ledger, kernel_ns);
}

static struct tick_scale scale_at(void *context, uint64_t ticks)
{
	return tick_history_scale(&((struct pmu_capture *)context)->ticks, ticks);
}

static uint32_t thread_of(void *context, const struct trace_thread *task, uint32_t known)
{
	const struct pmu_capture *capture = context;
	struct ledger *ledger = capture->ledger;
	enum claimant claimant = capture->accesses.context ? CLAIMANT_MEMORY : CLAIMANT_PERF;

	// The flight recorder gives the numbers of forgotten threads to others.
	if (known != NO_THREAD && ledger->threads.items[known].claimants &&
	    ledger->threads.items[known].tid == task->tid)
		return known;
	return task->tid ? ledger_claim_thread(ledger, claimant, task->pid, task->tid, task->name)
			 : ledger_add_pseudo_thread(ledger, task->name);
}

static void rename_thread(void *context, uint32_t thread, const char *name)
{
	struct ledger *ledger = ((struct pmu_capture *)context)->ledger;

	if (!ledger->kernel_follows_tasks)
		ledger_rename_thread(ledger, thread, name);
}

static void add_gap(void *context, uint32_t thread, uint64_t time_ns, const struct gap *gap)
{
	ledger_add_gap(((struct pmu_capture *)context)->ledger, thread, time_ns, gap->lost,
		       gap->reason);
}

static bool name_access(void *context, const struct memory_task *task, uint64_t time_ns,
			struct memory_access *access)
{
	const struct access_listener *listener = &((struct pmu_capture *)context)->accesses;

	return listener->name_access(listener->context, task, time_ns, access);
}

// A thread is claimed as it is born, since only then is its id sure to mean the same to every
// source.
static uint32_t claim_subject(struct pmu_capture *capture, const struct perf_record *record,
			      uint64_t time_ns)
{
	struct pt_sideband sideband = perf_session_sideband(capture->session);
	struct pt_task task = { 0 };

	if (record->type == PERF_RECORD_COMM)
		task = (struct pt_task){ record->comm.pid, record->comm.tid };
	else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		task = (struct pt_task){ record->task.pid, record->task.tid };
	return task.pid > 0 && task.tid > 0 ? sideband.thread_of(sideband.context, task, time_ns)
					    : NO_THREAD;
}

static void take_record(void *context, const struct pmu_record *taken)
{
	struct pmu_capture *capture = context;
	struct perf_record record = taken->parsed;

	capture->record_bytes += taken->size;
	if (capture->accesses.context &&
	    capture->accesses.take_record(capture->accesses.context, &record))
		return;
	if (record.type == PERF_RECORD_MMAP2 && record.mapping.is_code) {
		uint64_t now_ns = trace_clock_peek_ns(capture->ledger->clock);

		mapped_files_keep(
			capture->files, &record.mapping, taken->inode,
			record.time ? now_ns - smaller(time_of(capture, record.time), now_ns) : 0);
	}
	perf_session_take(capture->session, &record);

	uint64_t time_ns = perf_session_totals(capture->session).end_ns;

	pmu_processes_take(capture->processes, &taken->parsed,
			   claim_subject(capture, &record, time_ns), time_ns);
}

// Takes over `error`.
static void remark_on(const struct pmu_capture *capture, struct error *error)
{
	if (!error)
		return;
	trace_writer_add_remark(capture->ledger->writer, error->message);
	error_report(error);
}

static void start_session(struct pmu_capture *capture, const struct capture_options *options)
{
	struct trace_writer *writer = capture->ledger->writer;
	const struct pmu_target *target = &capture->target;

	capture->files =
		mapped_files_create(target->all_processes ? 0 : target->child ?: target->attach_pid);
	capture->finder = code_finder_create(&(struct code_search){
		.kcore_dir = capture->kernel_text.folder,
		.opener = mapped_files_opener(capture->files),
		.is_live = true,
		.wants_native_code = options->accesses.context,
	});
	capture->map = code_map_create(capture->finder);
	capture->catalog = code_catalog_create(writer);
	capture->session = perf_session_create(&(struct perf_session_setup){
		.host = { .context = capture,
			  .time_of = time_of,
			  .scale_at = scale_at,
			  .thread_of = thread_of,
			  .rename_thread = rename_thread,
			  .add_gap = add_gap,
			  .name_access = name_access },
		.writer = writer,
		.finder = capture->finder,
		.map = capture->map,
		.catalog = capture->catalog,
		.events = &capture->events.layouts,
		.omits_processes = true,
		.omits_sched = true,
		.keeps_schedule = options->keeps_schedule,
		.samples_memory = options->accesses.context,
	});
}

static void meet_target(struct pmu_capture *capture, const char *path)
{
	const struct pmu_listener listener = { capture, take_record };
	const struct perf_event *sideband = *VECTOR_LAST(&capture->events.layouts.list);
	const struct pmu_target *target = &capture->target;

	if (target->all_processes)
		tell_of_all_processes(sideband, &listener);
	else if (target->attach_pid)
		tell_of_process(target->attach_pid, sideband, &listener);
	else
		tell_of_thread(target->child, target->child, basename(path), sideband, &listener);
	VECTOR_FOR_EACH(tid, &capture->events.late_tids) {
		uint32_t thread = ledger_find_thread(capture->ledger, *tid);

		if (thread != NO_THREAD)
			ledger_add_gap(capture->ledger, thread, 0, LOST_UNKNOWN,
				       "the thread began as weft attached, and may be untraced");
	}
}

static void read_clocks(struct pmu_capture *capture, bool must_keep)
{
	capture->now = tick_history_read(capture->ledger->clock);
	if (!must_keep && capture->now.ns < capture->next_pair_ns)
		return;
	tick_history_add(&capture->ticks, capture->now);
	capture->next_pair_ns = capture->now.ns + PAIR_INTERVAL_NS;
}

// The sideband runs before /proc is read, so that nothing falls between the two.
void pmu_capture_begin(struct pmu_capture *capture, const struct capture_options *options,
		       const char *path)
{
	bool waits_for_exec = capture->target.child && !capture->target.all_processes;

	if (options->saves_kernel_text)
		remark_on(capture, error_context(kernel_text_init(&capture->kernel_text),
						 "the kernel's code could not be saved"));
	capture->accesses = options->accesses;
	start_session(capture, options);
	capture->processes = pmu_processes_create(capture->ledger, options->writes_processes);
	capture->reader = pmu_reader_create(
		&capture->events, (struct pmu_listener){ capture, take_record }, options->aux);
	read_clocks(capture, true);
	if (!waits_for_exec)
		pmu_events_switch_sideband(&capture->events, true);
	meet_target(capture, path);
	if (!waits_for_exec)
		pmu_events_switch(&capture->events, true);
	capture->is_enabled = true;
}

static uint64_t drain(struct pmu_capture *capture, uint64_t until_ns)
{
	read_clocks(capture, false);

	uint64_t settled_ns = smaller(polling_settled_ns(capture->now.ns), until_ns);

	capture->is_busy = pmu_reader_drain(capture->reader,
					    capture->ledger->clock->start_kernel_ns + settled_ns,
					    capture->is_enabled);
	return settled_ns;
}

uint64_t pmu_capture_poll(struct pmu_capture *capture, uint64_t until_ns)
{
	uint64_t settled_ns = drain(capture, until_ns);

	// A fork may have copied the events as they changed.
	if (capture->was_just_switched)
		pmu_events_switch(&capture->events, capture->is_enabled);
	capture->was_just_switched = false;
	pmu_processes_poll(capture->processes, settled_ns);
	return settled_ns;
}

// A pair follows the last bytes, so that none lies beyond the history.
static void take_all(struct pmu_capture *capture)
{
	read_clocks(capture, true);
	pmu_reader_drain(capture->reader, UINT64_MAX, false);
}

void pmu_capture_switch_events(struct pmu_capture *capture, bool on)
{
	capture->is_enabled = on;
	capture->was_just_switched = true;
	pmu_events_switch(&capture->events, on);
}

void pmu_capture_switch(struct pmu_capture *capture, bool on)
{
	pmu_capture_switch_events(capture, on);
	if (!on)
		take_all(capture);
}

void pmu_capture_stop(struct pmu_capture *capture)
{
	pmu_events_switch(&capture->events, false);
	pmu_events_switch_sideband(&capture->events, false);
	take_all(capture);
	pmu_processes_poll(capture->processes, UINT64_MAX);
	perf_session_finish(capture->session);
}

void pmu_capture_settle_kernel_text(struct pmu_capture *capture)
{
	if (capture->kernel_text.folder && !capture->is_text_settled)
		remark_on(capture, error_context(kernel_text_refresh(&capture->kernel_text),
						 "modules that were loaded meanwhile are missing"));
	capture->is_text_settled = true;
}

void pmu_capture_forget_before(struct pmu_capture *capture, uint64_t time_ns)
{
	perf_session_forget_before(capture->session, time_ns);
	tick_history_forget_before(&capture->ticks, time_ns);
}

static void add_remark(void *writer, const char *text)
{
	trace_writer_add_remark(writer, text);
}

void pmu_capture_describe_code(struct pmu_capture *capture)
{
	code_catalog_locate(capture->catalog);
	code_finder_tell_absences(capture->finder, add_remark, capture->ledger->writer);
}
