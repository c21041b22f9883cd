#include "record/recording.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "base/private_file.h"
#include "base/units.h"
#include "process/launch.h"
#include "record/descriptors.h"
#include "record/header.h"
#include "record/job_control.h"
#include "record/signals.h"

// The most that a trace lacks if weft is killed.
#define FLUSH_INTERVAL_NS (250 * NS_PER_MS)
// Ctrl-C reaches the program too, and how it ends is worth recording.
#define STOP_GRACE_NS (500 * NS_PER_MS)

enum {
	STATUS_SIGNALLED = 128
};

struct recording {
	const struct recording_options *options;
	struct launch launch;
	struct private_file file;
	struct trace_clock clock;
	struct trace_writer *writer;
	struct function_source *functions;

	struct error *write_error;
	struct stop_request stop;
	uint64_t next_flush_ns, stop_ns;
	int status; // the command's, or -1 while it runs
	bool published, finished, children_left;
};

static void recording_deinit(struct recording *recording)
{
	function_source_cleanup(&recording->functions);
	if (recording->writer)
		trace_writer_destroy(recording->writer);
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
	struct stat a, b;

	if (!lstat(output, &a) && !stat(program, &b) && a.st_dev == b.st_dev &&
	    a.st_ino == b.st_ino)
		return error_remedy(error_new("the output, %s, is the program itself", output),
				    "-o names the trace; give it another name");
	return NULL;
}

static struct error *start(struct recording *recording)
{
	const struct recording_options *options = recording->options;

	TRY(launch_init(&recording->launch, options->command, options->user));
	signals_catch();
	descriptors_prepare();
	TRY(check_program(recording->launch.path));
	TRY(check_output(options->output, recording->launch.path));
	TRY(private_file_init(&recording->file, options->output));
	if (!options->keep_descriptors)
		descriptors_release_inherited();
	trace_clock_init(&recording->clock, options->clock);
	if (!recording->clock.tsc && options->clock == CLOCK_KIND_AUTO)
		notice("this machine's TSC is not stable, so calls are timed with the slower "
		       "clock_gettime");
	recording->writer = start_trace(recording->file.fd, &recording->clock, options->command);
	trace_writer_flush(recording->writer);
	if (trace_writer_failed(recording->writer))
		return error_context(trace_writer_finish(recording->writer, 0), "%s",
				     options->output);
	recording->functions =
		function_source_create(&options->functions, recording->writer, &recording->clock);
	TRY(function_source_follow(recording->functions, recording->launch.pid,
				   recording->launch.path));
	launch_proceed(&recording->launch);
	return NULL;
}

// An old trace is set aside only once there is a new one to take its place.
static struct error *publish(struct recording *recording)
{
	if (recording->published || !function_source_started(recording->functions))
		return NULL;
	recording->published = true;
	return private_file_publish(&recording->file, true);
}

static struct error *reap_children(struct recording *recording)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		struct error *error =
			function_source_child_changed(recording->functions, pid, status);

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

static void finish(struct recording *recording)
{
	if (recording->finished)
		return;
	recording->finished = true;
	function_source_stop(recording->functions);
	recording->write_error =
		error_context(trace_writer_finish(recording->writer, recording->clock.now.ns), "%s",
			      recording->options->output);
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

	if (now >= recording->next_flush_ns) {
		trace_writer_flush(recording->writer);
		recording->next_flush_ns = now + FLUSH_INTERVAL_NS;
	}
	if (trace_writer_failed(recording->writer)) {
		stop_early(recording, "the trace cannot be written");
	} else if (most && trace_writer_size(recording->writer) >= most) {
		function_source_add_gap(recording->functions,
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

static struct error *run(struct recording *recording)
{
	while (!obey_stop_request(recording)) {
		function_source_poll(recording->functions, signals_doorbell());
		// Before its sender is reaped.
		note_stop_request(recording);
		if (signals_take_child_news())
			TRY(reap_children(recording));
		TRY(publish(recording));
		if (!recording->children_left)
			break;
		if (!recording->finished)
			tend_file(recording);
		function_source_sleep(recording->functions);
	}
	return NULL;
}

struct error *record_program(const struct recording_options *options,
			     struct recording_result *result)
{
	CLEANUP(recording_deinit)
	struct recording recording = {
		.options = options,
		.file.fd = -1,
		.status = -1,
		.children_left = true,
	};

	TRY(start(&recording));
	TRY(run(&recording));

	struct error *failure = launch_failure(&recording.launch);

	if (failure) {
		result->status = recording.status;
		return failure;
	}
	finish(&recording);
	if (recording.write_error)
		return TAKE(recording.write_error);
	*result = (struct recording_result){
		.status = recording.status,
		.recorded = recording.published,
		.file_size = trace_writer_size(recording.writer),
		.functions = function_source_take_totals(recording.functions),
	};
	return NULL;
}

void recording_result_deinit(struct recording_result *result)
{
	function_totals_deinit(&result->functions);
}
