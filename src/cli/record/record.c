#include "cli/commands.h"
#include "cli/record/ring_settings.h"
#include "cli/record/settings.h"
#include "cli/record/summary.h"

#define FIELD(member) offsetof(struct recording_options, member)

static const struct option_spec specs[] = {
	{ 'o', "output", "FILE", "write the trace here (default trace.weft)", option_text,
	  FIELD(output) },
	{ 0, "max-size", "SIZE", "stop recording when the trace is this large", option_size,
	  FIELD(max_size) },
};

static int run_record(struct invocation *call)
{
	CLEANUP(recording_settings_deinit)
	struct recording_settings settings = {
		.recording = { .sources = SOURCE_FUNCTIONS | SOURCE_SYSCALLS | SOURCE_SCHED,
			       .optional_sources = SOURCE_SYSCALLS | SOURCE_SCHED,
			       .output = "trace.weft",
			       .functions.wait_when_full = true },
	};
	const struct option_group groups[] = {
		recording_target_options(&settings),
		recording_function_options(&settings),
		recording_syscall_options(&settings),
		recording_kernel_options(&settings),
		recording_pt_options(&settings),
		recording_memory_options(&settings),
		OPTION_GROUP("Output", specs, &settings.recording),
		ring_option_group(&settings.recording),
	};
	CLEANUP(recording_result_deinit) struct recording_result result = { STATUS_TRACER_FAILED };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;

	struct error *error = ring_settings_resolve(&settings.recording)
				      ?: recording_settings_resolve(&settings, call);

	if (error)
		return command_misuse(call, error);
	error = record_program(&settings.recording, &result);
	if (error)
		error_report(error);
	else if (result.recorded && settings.recording.ring.size)
		print_ring_summary(&result, settings.recording.output);
	else if (result.recorded)
		print_record_summary(&result, settings.recording.output);
	return result.status;
}

const struct command record_command = {
	.name = "record",
	.summary = "run a command and write a trace of its calls",
	.usage = "[options] ([--] CMD [ARG...] | -p PID | -a)",
	.description = "Traces CMD and every process that it starts, and exits with its status.\n"
		       "By default it takes functions, and syscalls and sched where permitted.\n",
	.runs_program = true,
	.run = run_record,
};
