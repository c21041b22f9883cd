#include "record/recording.h"

#include <elf.h>
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "base/private_file.h"
#include "base/same_file.h"
#include "base/spool.h"
#include "base/units.h"
#include "process/launch.h"
#include "record/descriptors.h"
#include "record/header.h"
#include "record/job_control.h"
#include "record/signals.h"
#include "record/snapshot_names.h"
#include "record/snapshots.h"
#include "record/source_set.h"
#include "record/steering.h"
#include "trace/format.h"
#include "trace/listener.h"

// Ctrl-C reaches the program too, and how it ends is worth recording.
#define STOP_GRACE_NS (500 * NS_PER_MS)
// While an output is backed up, this is how often weft looks for something else to do.
#define HELD_UP_POLL_NS (5 * NS_PER_MS)
// The longest that Ctrl-Z waits for a seized thread.
#define SUSPENSION_GRACE_NS NS_PER_S
#define LAST_OUTPUT_GRACE_NS (200 * NS_PER_MS)

enum {
	STATUS_SIGNALLED = 128,
	SPOOLED_MAX = 1 << 20,
};

struct recording {
	const struct recording_options *options;
	struct launch launch;
	struct private_file file;
	struct trace_clock clock;
	struct trace_writer *writer;
	struct source_set sources;
	struct snapshots *snapshots; // or NULL
	struct steering *steering;   // or NULL

	struct error *write_error;
	struct stop_request stop;
	uint64_t attached_ns, next_flush_ns, stop_ns, suspension_ns;
	int status; // the command's, or -1 while it runs
	bool published, finished, children_left, is_declining;
};

static void recording_deinit(struct recording *recording)
{
	steering_cleanup(&recording->steering);
	snapshots_cleanup(&recording->snapshots);
	source_set_deinit(&recording->sources);
	if (recording->writer)
		trace_writer_destroy(recording->writer);
	spools_end();
	private_file_deinit(&recording->file);
	launch_deinit(&recording->launch);
	error_free(recording->write_error);
}

// The kernel would kill a cut program as it starts, or the shell would be given it as a script.
static struct error *check_program(const char *path)
{
	AUTO_CLOSE int fd = own_file_opener.open(own_file_opener.context, path);
	AUTO_DESTROY(elf_file) struct elf_file *file = NULL;
	char magic[SELFMAG];

	if (fd < 0 || pread(fd, magic, SELFMAG, 0) != SELFMAG ||
	    memcmp(magic, ELFMAG, SELFMAG) != 0)
		return NULL;
	return elf_file_open(take_fd(&fd), path, &own_file_opener, &file);
}

static struct error *check_output(const char *output, const char *program)
{
	struct stat file;

	if (!lstat(output, &file) && is_file_at(&file, program))
		return error_remedy(error_new("the output, %s, is the program itself", output),
				    "-o names the trace; give it another name");
	return NULL;
}

static struct error *start_writer(struct recording *recording)
{
	const struct recording_options *options = recording->options;

	trace_clock_init(&recording->clock, options->clock);
	if (!recording->clock.tsc && options->clock == CLOCK_KIND_AUTO &&
	    options->sources & SOURCE_FUNCTIONS)
		notice("this machine's TSC is not stable, so calls are timed with the slower "
		       "clock_gettime");
	recording->writer = options->listener
				    ? trace_writer_create_live(options->listener)
				    : start_trace(recording->file.fd, &recording->clock, options,
						  source_names(recording->sources.running).text);
	recording->sources.ledger.writer = recording->writer;
	recording->sources.ledger.clock = &recording->clock;
	if (recording->sources.switches)
		trace_writer_add_remark(
			recording->writer,
			"wake-ups were not recorded, so a thread that was woken counts "
			"as blocked until it runs");
	if (recording->sources.running & SOURCE_SYSCALLS && options->syscalls.is_narrowed)
		trace_writer_add_remark(recording->writer,
					"only the system calls that -e chose were recorded");
	trace_writer_flush(recording->writer);
	if (trace_writer_failed(recording->writer))
		return error_context(trace_writer_finish(recording->writer, 0), "%s",
				     options->output);
	return NULL;
}

// A program that weft has attached to must not depend on whoever reads weft's output, nor on
// Ctrl-Z.
static void spare_program(const struct recording_options *options)
{
	spools_begin();
	if (!options->functions.wait_when_full)
		signals_defer_suspension();
}

static struct error *start_snapshots(struct recording *recording)
{
	// Once more, since planning may have taken seconds.
	TRY(snapshots_check_unclaimed(recording->options->output));
	snapshots_claim_names(recording->file.fd);
	recording->snapshots = snapshots_create(recording->options, &recording->sources);
	return NULL;
}

// /tmp is often in memory.
static struct error *prepare_pt(struct recording *recording)
{
	AUTO_FREE char *output = xstrdup(recording->options->output);
	const char *folder = recording->file.temporary ? dirname(output)
						       : secure_getenv("TMPDIR") ?: "/var/tmp";

	return source_set_prepare_pt(&recording->sources, recording->options, recording->launch.pid,
				     folder);
}

// The child is forked first, so that it inherits nothing of weft's.
static struct error *start(struct recording *recording)
{
	const struct recording_options *options = recording->options;
	struct launch *launch = &recording->launch;

	if (options->sources & SOURCE_FUNCTIONS)
		TRY(error_remedy(patching_check(),
				 "record without the source functions, which -F, -N, --args, "
				 "--budget and --snapshot-on ask for; -k traces the kernel's"));
	if (options->command)
		TRY(launch_init(launch, options->command, options->user));
	signals_catch();
	descriptors_prepare();
	if (options->command && options->sources & SOURCE_FUNCTIONS)
		TRY(check_program(launch->path));
	if (!options->listener && options->command)
		TRY(check_output(options->output, launch->path));
	if (options->ring.size)
		TRY(snapshots_check_unclaimed(options->output));
	if (!options->listener)
		TRY(private_file_init(&recording->file, options->output));
	if (!options->keep_descriptors)
		descriptors_release_inherited();
	recording->steering = steering_create(options, &recording->sources, &recording->snapshots);
	if (options->sources & SOURCE_PT)
		TRY(prepare_pt(recording));
	if (options->sources & SOURCE_MEMORY)
		TRY(source_set_prepare_memory(&recording->sources, options, launch->pid));
	TRY(source_set_prepare(&recording->sources, options, launch->pid, launch->path));
	TRY(start_writer(recording));
	if (options->attach_pid && recording->sources.running & SOURCE_FUNCTIONS)
		spare_program(options);
	TRY(source_set_begin(&recording->sources, options, launch->pid, launch->path));
	if (options->ring.size)
		TRY(start_snapshots(recording));
	if (options->command)
		launch_proceed(launch);
	return NULL;
}

static bool has_started(const struct recording *recording)
{
	if (recording->sources.functions)
		return function_source_started(recording->sources.functions);
	return !recording->options->command || launch_has_executed(&recording->launch);
}

// An old trace is set aside only once there is a new one to take its place.
static struct error *publish(struct recording *recording)
{
	if (recording->published || !has_started(recording))
		return NULL;
	recording->published = true;
	return recording->options->listener ? NULL : private_file_publish(&recording->file, true);
}

static struct error *reap_children(struct recording *recording)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		struct error *error = source_set_child_changed(&recording->sources, pid, status);

		if (error) {
			kill(pid, SIGKILL);
			return error;
		}
		if (pid == recording->launch.pid && !WIFSTOPPED(status) && recording->status < 0)
			recording->status = WIFEXITED(status) ? WEXITSTATUS(status)
							      : STATUS_SIGNALLED + WTERMSIG(status);
	}
	recording->children_left = pid == 0 || errno != ECHILD;
	if (recording->status < 0)
		stop_with_child(recording->launch.pid);
	return NULL;
}

// The program is restored, so from here on weft may wait for its reader, or be ended in that wait.
static void end_spools(void)
{
	if (!spools_await(0, LAST_OUTPUT_GRACE_NS))
		signals_release();
	spools_end();
}

// It can take minutes. Once no program is left to depend on weft, Ctrl-C may cut it short, and what
// has been written still opens.
static void decode_pt(struct recording *recording)
{
	trace_writer_flush(recording->writer);
	if (!recording->options->command || !recording->children_left)
		signals_release();
	pt_source_decode(recording->sources.pt);
}

static void finish(struct recording *recording)
{
	if (recording->finished)
		return;
	recording->finished = true;
	steering_cleanup(&recording->steering);
	recording->steering = NULL;
	source_set_stop(&recording->sources);
	if (recording->snapshots)
		snapshots_finish(recording->snapshots);
	else if (recording->sources.pt)
		decode_pt(recording);
	// A file must not wait for a terminal, and a pipe's last write must tell how it went.
	if (lseek(recording->file.fd, 0, SEEK_CUR) < 0)
		end_spools();
	if (!recording->options->listener)
		recording->write_error = error_context(
			trace_writer_finish(recording->writer, recording->clock.now.ns), "%s",
			recording->options->output);
	end_spools();
}

static void stop_early(struct recording *recording, const char *why)
{
	AUTO_FREE char *remark = xasprintf("the recording ended before the program: %s", why);

	trace_writer_add_remark(recording->writer, remark);
	finish(recording);
	notice("%s", remark);
}

static void tend_file(struct recording *recording)
{
	uint64_t now = recording->clock.now.ns, most = recording->options->max_size;
	struct pt_source *pt = recording->sources.pt;
	struct pt_status spool = pt ? pt_source_status(pt) : (struct pt_status){ 0 };

	// The exec would enable perf's events, whatever was asked before it.
	if (recording->steering && (!(pt || recording->sources.memory) || recording->published))
		steering_poll(recording->steering);
	if (recording->snapshots)
		snapshots_poll(recording->snapshots);
	if (now >= recording->next_flush_ns) {
		trace_writer_flush(recording->writer);
		recording->next_flush_ns = now + FLUSH_INTERVAL_NS;
	}
	if (trace_writer_failed(recording->writer)) {
		stop_early(recording, "the trace cannot be written");
	} else if (spool.spool_failure) {
		AUTO_FREE char *why = xasprintf("Intel PT's bytes cannot be stored: %s",
						strerror(spool.spool_failure));

		stop_early(recording, why);
	} else if (most && trace_writer_size(recording->writer) + spool.held >= most) {
		source_set_stop(&recording->sources);
		ledger_add_gap(&recording->sources.ledger, 0, recording->clock.now.ns, LOST_UNKNOWN,
			       "all later calls are missing, by --max-size");
		stop_early(recording, "the trace reached --max-size");
	}
}

static void note_stop_request(struct recording *recording)
{
	struct stop_request request = signals_take_stop_request();

	if (!request.signal)
		return;
	recording->stop = request;
	if (!recording->stop_ns)
		recording->stop_ns = monotonic_ns() + STOP_GRACE_NS;
}

// Returns whether weft should leave. A command that survives Ctrl-C still needs the terminal, which
// the shell would take back.
static bool obey_stop_request(struct recording *recording)
{
	if (!recording->stop_ns || monotonic_ns() < recording->stop_ns)
		return false;

	bool stays = recording->stop.typed && recording->status < 0;

	if (!recording->finished)
		stop_early(recording, stays ? "Ctrl-C was pressed, and the program runs on untraced"
					    : "weft was told to stop, and has left it running");
	if (!stays && recording->status < 0)
		recording->status = STATUS_SIGNALLED + recording->stop.signal;
	return !stays;
}

static bool is_out_of_time(const struct recording *recording)
{
	uint64_t duration_ns = recording->options->duration_ns;

	return duration_ns &&
	       trace_clock_peek_ns(&recording->clock) >= recording->attached_ns + duration_ns;
}

static void decline_requests(struct recording *recording, bool declines)
{
	struct function_source *functions = recording->sources.functions;

	if (functions && !recording->options->functions.wait_when_full &&
	    recording->is_declining != declines)
		function_source_decline_requests(functions, declines);
	recording->is_declining = declines;
}

// A thread that weft has seized would stop at its exec, and stay stopped for as long as weft.
static void obey_suspension(struct recording *recording)
{
	siginfo_t news;

	if (!signals_want_suspension())
		return;
	if (!recording->suspension_ns)
		recording->suspension_ns = monotonic_ns() + SUSPENSION_GRACE_NS;
	decline_requests(recording, true);
	if (!waitid(P_ALL, 0, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) &&
	    monotonic_ns() < recording->suspension_ns)
		return;
	signals_suspend();
	recording->suspension_ns = 0;
}

static bool has_nothing_to_watch(struct recording *recording)
{
	const struct recording_options *options = recording->options;

	return (options->listener && options->listener->has_failed) ||
	       (options->attach_pid && !source_set_has_tasks(&recording->sources));
}

// For -p, and for -a without a command.
static struct error *watch(struct recording *recording)
{
	recording->status = 0;
	recording->attached_ns = recording->clock.now.ns;
	TRY(publish(recording));
	for (;;) {
		// The sources' rings then fill, and their policy decides.
		bool is_held_up = !spools_await(SPOOLED_MAX, HELD_UP_POLL_NS);

		if (!signals_want_suspension())
			decline_requests(recording, is_held_up);
		if (!is_held_up)
			source_set_poll(&recording->sources, signals_doorbell());
		if (!(is_held_up && recording->options->functions.wait_when_full) &&
		    signals_take_child_news())
			TRY(reap_children(recording));
		tend_file(recording);
		if (recording->finished || signals_take_stop_request().signal ||
		    is_out_of_time(recording) || (!is_held_up && has_nothing_to_watch(recording)))
			return NULL;
		obey_suspension(recording);
		if (!is_held_up)
			source_set_sleep(&recording->sources);
	}
}

static struct error *run(struct recording *recording)
{
	while (!obey_stop_request(recording)) {
		source_set_poll(&recording->sources, signals_doorbell());
		// Before its sender is reaped.
		note_stop_request(recording);
		if (signals_take_child_news())
			TRY(reap_children(recording));
		TRY(publish(recording));
		if (!recording->children_left)
			break;
		if (!recording->finished)
			tend_file(recording);
		if (is_out_of_time(recording) && recording->published) {
			if (!recording->finished)
				stop_early(recording,
					   "its time was up, and weft has left it running");
			recording->status = recording->status < 0 ? 0 : recording->status;
			break;
		}
		source_set_sleep(&recording->sources);
	}
	return NULL;
}

struct error *record_program(const struct recording_options *options,
			     struct recording_result *result)
{
	CLEANUP(recording_deinit)
	struct recording recording = {
		.options = options,
		.launch.channel = -1,
		.file.fd = -1,
		.status = -1,
		.children_left = true,
	};

	TRY(start(&recording));
	TRY(options->command ? run(&recording) : watch(&recording));

	struct error *failure = options->command ? launch_failure(&recording.launch) : NULL;

	if (failure) {
		result->status = recording.status;
		return failure;
	}
	finish(&recording);
	if (recording.write_error)
		return TAKE(recording.write_error);
	int failure_status = result->status;

	*result = (struct recording_result){
		.status = recording.status,
		.recorded = recording.published,
		.file_size = trace_writer_size(recording.writer),
		.sources = recording.sources.running,
		.lacks_wake_ups = recording.sources.switches != NULL,
		.syscalls = recording.sources.syscalls,
		.gaps = recording.sources.ledger.gaps,
	};
	recording.sources.ledger.gaps = (struct gap_totals){ 0 };
	if (recording.sources.probes)
		result->probes = probe_source_status(recording.sources.probes);
	if (recording.sources.pt)
		result->pt_calls = pt_source_status(recording.sources.pt).calls;
	if (recording.sources.memory) {
		struct memory_status memory = memory_source_status(recording.sources.memory);

		result->accesses = memory.accesses;
		result->memory_route = xstrdup(memory.description);
	}
	if (recording.sources.functions)
		result->functions = function_source_take_totals(recording.sources.functions);
	if (options->attach_pid && result->functions.left_patches)
		result->status = failure_status;
	return NULL;
}

void recording_result_deinit(struct recording_result *result)
{
	free(result->memory_route);
	gap_totals_deinit(&result->gaps);
	function_totals_deinit(&result->functions);
}
