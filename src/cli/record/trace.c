#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "base/same_file.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/record/settings.h"
#include "cli/record/summary.h"
#include "live/live_text.h"

enum {
	DEFAULT_STRING_SIZE = 32,
};

// In strace, -t, -tt and -T turn on the times.
static struct error *advise_on_times(struct error *error)
{
	return error_remedy(
		error,
		"times and durations are always shown; -t takes a least duration, as in -t 10ms");
}

static struct error *parse_least_duration(void *field, const char *text)
{
	struct error *error = parse_duration(text, field);

	return isdigit((unsigned char)*text) ? error : advise_on_times(error);
}

static struct error *refuse_durations(void *field, const char *text)
{
	return advise_on_times(error_new("unknown option -T"));
}

#define FIELD(member) offsetof(struct live_options, member)

static const struct option_spec specs[] = {
	{ 'o', "output", "FILE", "write the lines here, not to stderr", option_text,
	  FIELD(output) },
	{ 't', "least-duration", "TIME", "show only calls that last this long",
	  parse_least_duration, FIELD(least_ns) },
	{ 'Z', "failed", NULL, "show only system calls that fail", option_flag,
	  FIELD(failures_only) },
	{ 'c', "summary", NULL, "end with a table of calls, errors and time", option_flag,
	  FIELD(with_summary) },
	{ .letter = 'T', .parse = refuse_durations },
};

static struct error *check_output(const char *output, char *const *command)
{
	struct stat file;

	if (output && command && strchr(command[0], '/') && !lstat(output, &file) &&
	    is_file_at(&file, command[0]))
		return error_remedy(error_new("the output, %s, is the program itself", output),
				    "-o names the file for the lines; give it another name");
	return NULL;
}

static struct error *resolve(struct recording_settings *settings, struct live_options *live,
			     const struct invocation *call)
{
	if (settings->named_sources & SOURCE_PT)
		return error_remedy(error_new("Intel PT is decoded after the recording, so it "
					      "cannot be shown live"),
				    "use `weft record --sources +pt`, and then `weft replay`");
	if (live->failures_only || live->with_summary)
		settings->needs_syscalls = live->failures_only ? "-Z" : "-c";
	TRY(recording_settings_resolve(settings, call));
	live->with_functions = settings->recording.sources & SOURCE_FUNCTIONS;
	live->with_sched = settings->recording.sources & SOURCE_SCHED;
	live->with_kernel_calls = settings->recording.sources & SOURCE_KERNEL;
	live->only_memory = settings->recording.sources == SOURCE_MEMORY;
	return check_output(live->output, settings->recording.command);
}

static struct error *trace(struct recording_settings *settings, const struct live_options *live,
			   struct recording_result *result)
{
	AUTO_DESTROY(live_text) struct live_text *text = NULL;

	TRY(live_text_create(live, &text));
	settings->recording.listener = live_text_listener(text);
	TRY(record_program(&settings->recording, result));
	if (!live_text_finish(text))
		result->status = STATUS_TRACER_FAILED;
	if (result->recorded)
		print_record_summary(result, NULL);
	return NULL;
}

static int run_trace(struct invocation *call)
{
	CLEANUP(recording_settings_deinit)
	struct recording_settings settings = {
		.recording = { .sources = SOURCE_SYSCALLS,
			       .syscalls.buffer_size = DEFAULT_STRING_SIZE },
	};
	struct live_options live = { 0 };
	const struct option_group groups[] = {
		recording_target_options(&settings),   recording_syscall_options(&settings),
		recording_function_options(&settings), recording_kernel_options(&settings),
		recording_memory_options(&settings),   OPTION_GROUP("Output", specs, &live),
	};
	CLEANUP(recording_result_deinit) struct recording_result result = { STATUS_TRACER_FAILED };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;

	struct error *error = resolve(&settings, &live, call);

	if (error)
		return command_misuse(call, error);
	error = trace(&settings, &live, &result);
	if (error)
		error_report(error);
	return result.status;
}

const struct command trace_command = {
	.name = "trace",
	.summary = "run a command and print its system calls as they happen",
	.usage = "[options] ([--] CMD [ARG...] | -p PID | -a)",
	.description =
		"Prints a line for each system call of CMD and every process that it starts,\n"
		"and exits with its status. -F or --sources +functions adds function calls.\n",
	.runs_program = true,
	.run = run_trace,
};
