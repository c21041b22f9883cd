#include "record/steering.h"

#include "base/memory.h"
#include "base/pattern.h"
#include "record/control_server.h"
#include "record/control_socket.h"

struct steering {
	const struct recording_options *options;
	struct source_set *sources;
	struct snapshots *const *snapshots;
	struct control_server *server;
};

struct steering *steering_create(const struct recording_options *options,
				 struct source_set *sources, struct snapshots *const *snapshots)
{
	struct control_server *server;
	struct error *error = control_server_create(
		options->all_processes ? TARGET_ALL : (uint32_t)options->attach_pid, &server);

	if (error) {
		notice("weft ctl cannot reach this recording: %s", error->message);
		error_free(error);
		return NULL;
	}
	struct steering *steering = NEW(struct steering);

	*steering = (struct steering){ options, sources, snapshots, server };
	return steering;
}

void steering_destroy(struct steering *steering)
{
	control_server_destroy(steering->server);
	free(steering);
}

// A new source needs its place here, in `switch_sources` and in `describe_sources`.
static unsigned kernel_parts_of(unsigned sources)
{
	return (sources & SOURCE_SYSCALLS ? KERNEL_PART(KERNEL_SYSCALLS) : 0) |
	       (sources & SOURCE_SCHED ? KERNEL_PART(KERNEL_SCHED) : 0);
}

static struct error *switch_kernel(struct source_set *set, unsigned sources, bool on)
{
	struct error *error =
		sources & SOURCE_KERNEL ? probe_source_switch(set->probes, NULL, on, NULL) : NULL;

	if (set->switches && sources & SOURCE_SCHED)
		switch_source_switch(set->switches, on);
	if (sources & SOURCE_PT)
		pt_source_switch(set->pt, on);
	if (sources & SOURCE_MEMORY)
		memory_source_switch(set->memory, on);
	return error_first(
		error, set->kernel ? kernel_source_switch(set->kernel, kernel_parts_of(sources), on)
				   : NULL);
}

// The setting holds even where the code could not be changed.
static struct error *explain_half_switch(struct error *error, bool on)
{
	if (!error)
		return NULL;
	error_remedy(error, "%s%sthen repeat this command", error->remedy ?: "",
		     error->remedy ? "; " : "remove the cause, and ");
	return error_context(error,
			     on ? "the functions are enabled, but they are not recorded where "
				  "their code could not be patched"
				: "the functions are disabled and no longer recorded, but "
				  "their patches could not be taken out");
}

static struct error *switch_functions(struct source_set *set, unsigned sources, bool on)
{
	struct switch_outcome outcome = { 0 };

	if (!(sources & SOURCE_FUNCTIONS))
		return NULL;
	return explain_half_switch(function_source_switch(set->functions, NULL, on, &outcome), on);
}

// Patching holds the program still, which the kernel's sources then need not see. One source's
// failure does not keep the others from obeying.
static struct error *switch_sources(struct source_set *set, unsigned sources, bool on)
{
	struct error *first = (on ? switch_functions : switch_kernel)(set, sources, on);

	return error_first(first, (on ? switch_kernel : switch_functions)(set, sources, on));
}

static struct error *find_source(const struct source_set *set, const char *name, unsigned *source)
{
	for (*source = 1; *source <= set->running; *source <<= 1)
		if (set->running & *source && strcmp(source_names(*source).text, name) == 0)
			return NULL;
	return error_remedy(error_new("the source %s is not in this recording", name),
			    "it has %s; a source can be added only at the start, with --sources",
			    source_names(set->running).text);
}

static const char *switched(bool on)
{
	return on ? "enabled" : "disabled";
}

static struct error *switch_glob(struct source_set *set, const char *glob, bool on, char **done)
{
	CLEANUP(pattern_deinit) struct pattern pattern;
	struct switch_outcome outcome = { 0 };

	pattern_init(&pattern, glob);
	if (set->functions)
		TRY(explain_half_switch(
			function_source_switch(set->functions, &pattern, on, &outcome), on));
	bool is_idle = on && outcome.matched && !function_source_status(set->functions).is_enabled;
	uint64_t probes = 0;

	if (set->probes)
		TRY(probe_source_switch(set->probes, &pattern, on, &probes));
	bool are_probes_idle = on && probes && !probe_source_status(set->probes).is_enabled;

	outcome.matched += probes;
	if (!outcome.matched && set->functions && pattern.module && !outcome.modules)
		return error_remedy(
			error_new("'%s' matches no traced function", glob),
			"no file that matches '%s' has been loaded yet, and its functions "
			"can be switched only once it has",
			pattern.module);
	if (!outcome.matched)
		return error_remedy(
			error_new("'%s' matches no traced function", glob),
			set->functions || set->probes
				? "only those that -F or -k chose at the start can be switched"
			: set->pt ? "Intel PT traces every function, and is switched whole, as pt"
				  : "the source functions is not in this recording");
	*done = xasprintf("%s %s function%s%s", switched(on), format_count(outcome.matched).text,
			  outcome.matched == 1 ? "" : "s",
			  is_idle           ? ", but the source functions is disabled"
			  : are_probes_idle ? ", but the source kernel is disabled"
					    : "");
	return NULL;
}

static struct error *switch_subject(struct source_set *set, const char *subject, bool on,
				    char **done)
{
	unsigned sources = set->running;

	if (*subject && !control_is_source(subject))
		return switch_glob(set, subject, on, done);
	if (*subject)
		TRY(find_source(set, subject, &sources));
	TRY(switch_sources(set, sources, on));
	*done = xasprintf("%s %s", switched(on), source_names(sources).text);
	return NULL;
}

static struct error *take_snapshot(struct steering *steering, char **path)
{
	if (!*steering->snapshots)
		return error_remedy(error_new("this recording keeps no ring to take a snapshot of"),
				    "start it with `weft record --ring SIZE`");
	return snapshots_take(*steering->snapshots, path);
}

static bool has_process(const struct steering *steering, pid_t pid)
{
	const struct source_set *set = steering->sources;

	return pid > 0 &&
	       (pid == getpid() || pid == steering->options->attach_pid ||
		(steering->options->command && task_descends_from_us(pid)) ||
		(set->kernel && kernel_source_has_process(set->kernel, pid)) ||
		(set->pt && pmu_processes_has(pt_source_processes(set->pt), pid)) ||
		(set->memory && pmu_processes_has(memory_source_processes(set->memory), pid)) ||
		(set->functions && function_source_has_process(set->functions, pid)));
}

static void add_source(struct control_reply *status, const char *name, bool is_enabled,
		       uint64_t calls)
{
	status->sources[status->source_count++] = (struct source_state){ name, is_enabled, calls };
}

static void describe_sources(const struct source_set *set, struct control_reply *status)
{
	struct kernel_status kernel = { 0 };

	if (set->functions) {
		struct function_status functions = function_source_status(set->functions);

		add_source(status, "functions", functions.is_enabled, functions.calls);
		status->figures[FIGURE_FUNCTIONS_ENABLED] = functions.enabled;
		status->figures[FIGURE_FUNCTIONS_DISABLED] = functions.disabled;
		status->figures[FIGURE_FUNCTIONS_DROPPED] = functions.dropped;
	}
	if (set->kernel)
		kernel = kernel_source_status(set->kernel);
	if (set->running & SOURCE_SYSCALLS)
		add_source(status, "syscalls", kernel.enabled_parts & KERNEL_PART(KERNEL_SYSCALLS),
			   kernel.syscalls);
	if (set->running & SOURCE_SCHED)
		add_source(status, "sched",
			   set->switches ? switch_source_is_enabled(set->switches)
					 : kernel.enabled_parts & KERNEL_PART(KERNEL_SCHED),
			   FIGURE_UNKNOWN);
	if (set->probes) {
		struct probe_status probes = probe_source_status(set->probes);

		add_source(status, "kernel", probes.is_enabled, probes.calls);
	}
	if (set->pt) {
		struct pt_status pt = pt_source_status(set->pt);

		add_source(status, "pt", pt.is_enabled, FIGURE_UNKNOWN);
		status->figures[FIGURE_PT_HELD] = pt.held;
	}
	if (set->memory) {
		struct memory_status memory = memory_source_status(set->memory);

		add_source(status, "mem", memory.is_enabled, FIGURE_UNKNOWN);
		status->figures[FIGURE_ACCESSES] = memory.accesses;
	}
}

static void describe_ring(const struct snapshots *snapshots, uint64_t *figures)
{
	struct snapshot_status ring = snapshots_status(snapshots);

	figures[FIGURE_RING_SIZE] = ring.ring_size;
	figures[FIGURE_RING_USED] = ring.ring_used;
	figures[FIGURE_RING_SPAN_NS] = ring.span_ns;
	figures[FIGURE_SNAPSHOTS_WRITTEN] = ring.written;
	figures[FIGURE_SNAPSHOTS_REFUSED] = ring.refused;
}

static void describe(const struct steering *steering, pid_t pid, struct buffer *out)
{
	const struct ledger *ledger = &steering->sources->ledger;
	const char *output = steering->options->listener ? NULL : steering->options->output;
	AUTO_FREE char *folder =
		output && *output != '/' && strcmp(output, "-") != 0 ? getcwd(NULL, 0) : NULL;
	AUTO_FREE char *path = folder ? xasprintf("%s/%s", folder, output) : NULL;
	struct control_reply status = { .text = path ?: output,
					.has_process = has_process(steering, pid) };

	for (size_t i = 0; i < STATUS_FIGURES; i++)
		status.figures[i] = FIGURE_UNKNOWN;
	status.figures[FIGURE_ELAPSED_NS] = trace_clock_peek_ns(ledger->clock);
	status.figures[FIGURE_GAPS] = ledger->gaps.gaps;
	status.figures[FIGURE_LOST] = ledger->gaps.lost;
	if (*steering->snapshots)
		describe_ring(*steering->snapshots, status.figures);
	else if (output)
		status.figures[FIGURE_SIZE] = trace_writer_size(ledger->writer);
	describe_sources(steering->sources, &status);
	control_reply_encode(out, &status);
}

static void act(struct steering *steering, const struct control_request *request,
		struct buffer *out)
{
	AUTO_FREE char *done = NULL;
	struct error *error = request->verb == CONTROL_SNAPSHOT
				      ? take_snapshot(steering, &done)
				      : switch_subject(steering->sources, request->subject,
						       request->verb == CONTROL_ENABLE, &done);

	if (error)
		control_reply_encode_error(out, error);
	else
		control_reply_encode(out, &(struct control_reply){ .text = done });
}

// A program's functions are known only once it has been executed.
static bool is_ready(const struct steering *steering)
{
	const struct function_source *functions = steering->sources->functions;

	return !functions || !steering->options->command || function_source_started(functions);
}

void steering_poll(struct steering *steering)
{
	const struct control_request *request = control_server_request(steering->server);
	struct buffer reply = { 0 };

	if (!request || !is_ready(steering))
		return;
	if (request->verb == CONTROL_STATUS)
		describe(steering, (pid_t)request->pid, &reply);
	else
		act(steering, request, &reply);
	control_server_reply(steering->server, &reply);
}
