#include "record/source_set.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "record/signals.h"

#define LONGEST_SLEEP_NS (20 * NS_PER_MS)
#define SOURCES_IN_KERNEL (SOURCE_SYSCALLS | SOURCE_SCHED)

struct short_text source_names(unsigned sources)
{
	static const char *const names[] = {
		"functions", "syscalls", "sched", "kernel", "pt", "mem"
	};
	struct short_text list = { "" };

	for (size_t i = 0, used = 0; i < ARRAY_LENGTH(names); i++)
		if (sources >> i & 1)
			used += (size_t)snprintf(list.text + used, sizeof(list.text) - used, "%s%s",
						 used ? "," : "", names[i]);
	return list;
}

static const char *in_words(unsigned sources)
{
	if (sources == SOURCES_IN_KERNEL)
		return "system calls and scheduling";
	return sources == SOURCE_SYSCALLS ? "system calls" : "scheduling";
}

static struct error *start_kernel(struct source_set *set, const struct recording_options *options,
				  pid_t child)
{
	const struct kernel_options wanted = {
		.syscalls = options->sources & SOURCE_SYSCALLS ? &options->syscalls : NULL,
		.with_sched = options->sources & SOURCE_SCHED,
		.with_functions = set->running & SOURCE_FUNCTIONS,
		.child = child,
		.attach_pid = options->attach_pid,
		.all_processes = options->all_processes,
		.user_objects = options->bpf_objects.items,
		.user_object_count = options->bpf_objects.count,
	};
	AUTO_DESTROY(kernel_source) struct kernel_source *kernel = NULL;

	TRY(kernel_source_create(&wanted, &set->ledger, &kernel));
	if (!(options->sources & SOURCE_KERNEL))
		TRY(kernel_source_attach(kernel));
	set->kernel = TAKE(kernel);
	set->running |= options->sources & SOURCES_IN_KERNEL;
	return NULL;
}

static bool start_switches(struct source_set *set, pid_t child)
{
	set->switches = switch_source_create(child, &set->ledger);
	if (!set->switches)
		return false;
	set->running |= SOURCE_SCHED;
	return true;
}

// Takes over `refusal`, which says why BPF cannot be used.
static struct error *do_without_bpf(struct source_set *set, const struct recording_options *options,
				    pid_t child, struct error *refusal)
{
	unsigned missing = options->sources & SOURCES_IN_KERNEL;

	if (missing & SOURCE_SCHED && child && !options->all_processes &&
	    start_switches(set, child))
		missing &= ~(unsigned)SOURCE_SCHED;
	if (missing & ~options->optional_sources || missing == options->sources ||
	    !(child || set->running & (SOURCE_FUNCTIONS | SOURCE_PT | SOURCE_MEMORY)))
		return error_context(refusal, "cannot record %s", in_words(missing));
	if (missing)
		notice("%s are not recorded, as %s%s%s",
		       missing == SOURCE_SYSCALLS && set->switches ? "system calls and wake-ups"
		       : missing == SOURCE_SCHED                   ? "context switches"
								   : in_words(missing),
		       refusal->message, refusal->remedy ? "; " : "", refusal->remedy ?: "");
	error_free(refusal);
	return NULL;
}

struct kernel_start {
	struct source_set *set;
	const struct recording_options *options;
	pid_t child;
	struct error *refusal;
};

static void *run_kernel_start(void *context)
{
	struct kernel_start *start = context;

	start->refusal = start_kernel(start->set, start->options, start->child);
	return NULL;
}

// Signals are left to the first thread, where they can end a download of debug information.
static bool start_thread(pthread_t *thread, struct kernel_start *start)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	bool started = !pthread_create(thread, NULL, run_kernel_start, start);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return started;
}

// What the user can take out of the way is an error even for the defaults.
static struct error *choose_functions(struct source_set *set,
				      const struct recording_options *options)
{
	bool is_wanted = options->sources & SOURCE_FUNCTIONS;
	struct error *error =
		is_wanted && options->attach_pid
			? function_source_check_attachable(&options->functions, options->attach_pid)
			: NULL;

	if (!error) {
		set->running |= options->sources & SOURCE_FUNCTIONS;
		return NULL;
	}
	if (error->errnum == EBUSY || !(options->optional_sources & SOURCE_FUNCTIONS) ||
	    !task_lives(options->attach_pid))
		return error_context(error, "cannot attach to process %d", options->attach_pid);
	set->function_refusal = error;
	return NULL;
}

static void note_unmatched(const char *option, const struct pattern *pattern)
{
	notice("%s '%s' matched no function that -k chose; for the program's own, add --sources "
	       "+functions",
	       option, pattern->function);
}

static struct error *choose_probes(const struct recording_options *options,
				   struct probe_choice **choice)
{
	const struct function_choice *functions = &options->functions.choice;

	TRY(probe_choice_create(&options->probes, choice));
	// Otherwise the function source says so.
	if (options->sources & SOURCE_FUNCTIONS)
		return NULL;
	for (size_t i = 0; i < functions->with_values.count; i++)
		if (!(*choice)->values_matched.items[i])
			note_unmatched("--args", &functions->with_values.items[i]);
	VECTOR_FOR_EACH(trigger, &functions->triggers)
		if (!probe_choice_has_match(*choice, &trigger->pattern))
			note_unmatched("--snapshot-on", &trigger->pattern);
	return NULL;
}

static struct error *start_probes(struct source_set *set, const struct recording_options *options,
				  struct probe_choice *choice)
{
	TRY(probe_source_create(choice, set->kernel, &set->ledger, signals_want_stop,
				&set->probes));
	VECTOR_FOR_EACH(trigger, &options->functions.choice.triggers)
		probe_source_add_trigger(set->probes, &trigger->pattern, trigger->duration_ns);
	set->running |= SOURCE_KERNEL;
	return kernel_source_attach(set->kernel);
}

static void excuse_probes_patterns(struct source_set *set, const struct function_choice *functions)
{
	const struct probe_choice *choice = probe_source_choice(set->probes);

	for (size_t i = 0; i < functions->with_values.count; i++)
		if (choice->values_matched.items[i])
			function_source_excuse_pattern(set->functions, i);
	for (size_t i = 0; i < functions->triggers.count; i++)
		if (probe_choice_has_match(choice, &functions->triggers.items[i].pattern))
			function_source_excuse_pattern(set->functions,
						       functions->with_values.count + i);
}

static void warn_of_own_faults(const struct source_set *set)
{
	static const char text[] =
		"page faults that weft's own rings cause count as the program's; leave functions "
		"out of --sources to see only its own";

	if (!probe_choice_has_match(probe_source_choice(set->probes),
				    &(struct pattern){ (char[]){ "*fault*" } }))
		return;
	trace_writer_add_remark(set->ledger.writer, text);
	notice("%s", text);
}

struct error *source_set_prepare_pt(struct source_set *set, const struct recording_options *options,
				    pid_t child, const char *spool_folder)
{
	const struct pt_request request = {
		&options->pt,       { child, options->attach_pid, options->all_processes },
		options->ring.size, spool_folder,
		options->max_size,
	};

	TRY(error_context(pt_source_create(&request, &set->ledger, &set->pt), "cannot record pt"));
	set->running |= SOURCE_PT;
	return NULL;
}

struct error *source_set_prepare_memory(struct source_set *set,
					const struct recording_options *options, pid_t child)
{
	const struct memory_request request = {
		&options->memory,
		{ child, options->attach_pid, options->all_processes },
		options->is_trial,
	};

	TRY(error_context(memory_source_create(&request, &set->ledger, &set->memory),
			  "cannot record mem"));
	set->running |= SOURCE_MEMORY;
	return NULL;
}

// Loading BPF and planning the program take about as long, so they share the time.
struct error *source_set_prepare(struct source_set *set, const struct recording_options *options,
				 pid_t child, const char *path)
{
	struct kernel_start start = { set, options, child };
	bool wants_kernel = options->sources & (SOURCES_IN_KERNEL | SOURCE_KERNEL);
	AUTO_DESTROY(probe_choice) struct probe_choice *probes = NULL;
	pthread_t loader;

	if (options->sources & SOURCE_KERNEL)
		TRY(choose_probes(options, &probes));
	TRY(choose_functions(set, options));
	// Not meanwhile: the kernel's ring would fill with the events of a program that runs.
	if (options->attach_pid && set->running & SOURCE_FUNCTIONS)
		foresee_process(&set->foreseen, options->attach_pid, &options->functions.choice);
	if (wants_kernel && child && set->running & SOURCE_FUNCTIONS &&
	    start_thread(&loader, &start)) {
		foresee_program(&set->foreseen, child, path, &options->functions.choice);
		pthread_join(loader, NULL);
	} else if (wants_kernel) {
		run_kernel_start(&start);
	}
	if (start.refusal && set->function_refusal) {
		error_free(start.refusal);
		return error_context(TAKE(set->function_refusal), "cannot attach to process %d",
				     options->attach_pid);
	}
	if (set->function_refusal)
		notice("functions are not recorded, as %s", set->function_refusal->message);
	if (probes)
		return start.refusal ? error_context(start.refusal, "cannot trace kernel functions")
				     : start_probes(set, options, TAKE(probes));
	if (start.refusal && options->bpf_objects.count)
		return error_context(start.refusal, "cannot use --bpf");
	if (start.refusal)
		TRY(do_without_bpf(set, options, child, start.refusal));
	return NULL;
}

static struct error *begin_memory(struct source_set *set, const char *path)
{
	const struct memory_company company = {
		.has_functions = set->running & SOURCE_FUNCTIONS,
		.has_processes = set->running & (SOURCE_FUNCTIONS | SOURCE_PT) ||
				 set->ledger.kernel_follows_tasks,
	};

	return error_context(memory_source_begin(set->memory, company, path), "cannot record mem");
}

static void create_functions(struct source_set *set, const struct recording_options *options)
{
	set->function_options = options->functions;
	if (set->memory)
		memory_source_listen(set->memory, &set->function_options);
	set->functions =
		function_source_create(&set->function_options, &set->ledger, &set->foreseen);
}

struct error *source_set_begin(struct source_set *set, const struct recording_options *options,
			       pid_t child, const char *path)
{
	if (set->kernel)
		kernel_source_begin(set->kernel, path);
	if (set->probes)
		probe_source_begin(set->probes);
	if (set->pt)
		pt_source_begin(set->pt, path);
	if (set->memory)
		TRY(begin_memory(set, path));
	if (!(set->running & SOURCE_FUNCTIONS))
		return NULL;
	create_functions(set, options);
	if (set->probes) {
		excuse_probes_patterns(set, &options->functions.choice);
		warn_of_own_faults(set);
	}
	if (!child)
		return error_context(function_source_attach(set->functions, options->attach_pid),
				     "cannot attach to process %d", options->attach_pid);
	struct error *error = function_source_follow(set->functions, child, path);

	// Ctrl-C may have ended the child meanwhile, which the caller will learn as it reaps it.
	if (error && task_state(child) == 'Z')
		error_free(TAKE(error));
	return error;
}

// The kernel comes first, as it knows a thread before the thread makes its first call. Memory
// comes last, after the allocations that name its samples.
void source_set_poll(struct source_set *set, const uint32_t *wake)
{
	uint64_t settled_ns = UINT64_MAX;

	set->doorbells.count = 0;
	doorbells_watch(&set->doorbells, wake);
	if (set->kernel && !set->stopped)
		settled_ns = kernel_source_poll(set->kernel);
	if (set->probes && !set->stopped)
		probe_source_poll(set->probes, settled_ns);
	if (set->switches && !set->stopped)
		settled_ns = switch_source_poll(set->switches);
	if (set->pt && !set->stopped)
		settled_ns = smaller(settled_ns, pt_source_poll(set->pt));
	if (set->functions)
		function_source_poll(set->functions, &set->doorbells);
	else
		trace_clock_update(set->ledger.clock);
	if (set->stopped)
		return;
	if (set->memory)
		settled_ns = smaller(settled_ns,
				     memory_source_poll(set->memory, set->ledger.clock->now.ns));
	set->settled_ns = smaller(settled_ns, set->ledger.clock->now.ns);
	trace_writer_advance(set->ledger.writer, set->settled_ns);
}

void source_set_sleep(struct source_set *set)
{
	uint64_t most_ns = LONGEST_SLEEP_NS;

	if (set->kernel && !set->stopped)
		most_ns = kernel_source_patience(set->kernel);
	if (set->switches && !set->stopped)
		most_ns = switch_source_patience(set->switches);
	if (set->pt && !set->stopped)
		most_ns = smaller(most_ns, pt_source_patience(set->pt));
	if (set->memory && !set->stopped)
		most_ns = smaller(most_ns, memory_source_patience(set->memory));
	if (most_ns && set->functions)
		function_source_sleep(set->functions, &set->doorbells, most_ns);
	else if (most_ns)
		doorbells_sleep(&set->doorbells, most_ns);
}

bool source_set_has_tasks(struct source_set *set)
{
	return (set->functions && function_source_has_tasks(set->functions)) ||
	       (set->kernel && kernel_source_has_tasks(set->kernel)) ||
	       (set->pt && pmu_processes_has_any(pt_source_processes(set->pt))) ||
	       (set->memory && pmu_processes_has_any(memory_source_processes(set->memory)));
}

struct error *source_set_child_changed(struct source_set *set, pid_t pid, int status)
{
	if (set->pt && !WIFSTOPPED(status))
		pmu_processes_note_status(pt_source_processes(set->pt), pid, status);
	if (set->memory && !WIFSTOPPED(status))
		pmu_processes_note_status(memory_source_processes(set->memory), pid, status);
	return set->functions ? function_source_child_changed(set->functions, pid, status) : NULL;
}

void source_set_stop(struct source_set *set)
{
	if (set->stopped)
		return;
	set->stopped = true;
	if (set->memory)
		memory_source_stop(set->memory);
	if (set->pt)
		pt_source_stop(set->pt);
	if (set->probes)
		probe_source_stop(set->probes);
	if (set->kernel)
		set->syscalls = kernel_source_stop(set->kernel);
	if (set->switches)
		switch_source_stop(set->switches);
	if (set->functions)
		function_source_stop(set->functions);
	else
		trace_clock_update(set->ledger.clock);
	if (set->memory)
		memory_source_finish(set->memory);
	set->settled_ns = UINT64_MAX;
	trace_writer_advance(set->ledger.writer, set->settled_ns);
}

void source_set_deinit(struct source_set *set)
{
	function_source_cleanup(&set->functions);
	module_list_deinit(&set->foreseen);
	error_free(set->function_refusal);
	pt_source_cleanup(&set->pt);
	memory_source_cleanup(&set->memory);
	probe_source_cleanup(&set->probes);
	kernel_source_cleanup(&set->kernel);
	switch_source_cleanup(&set->switches);
	ledger_deinit(&set->ledger);
	VECTOR_DEINIT(&set->doorbells);
}
