#include <string.h>

#include "cli/commands.h"
#include "cli/record_summary.h"

struct record_settings {
	struct recording_options recording;
	text_list included, excluded, with_values;
};

static struct error *check_source(const char *name)
{
	static const char *const names[] = { "functions", "syscalls", "sched", "pt", "mem" };
	size_t index;

	TRY(option_choose(name + (*name == '+'), names, ARRAY_LENGTH(names), &index));
	if (index > 0)
		return error_remedy(
			error_new("this weft cannot record the source '%s'", names[index]),
			"record functions alone with --sources functions");
	return NULL;
}

static struct error *parse_sources(void *field, const char *text)
{
	AUTO_FREE char *list = xstrdup(text);

	for (char *rest = list, *name; (name = strsep(&rest, ","));)
		TRY(check_source(name));
	return NULL;
}

static struct error *parse_on_full(void *field, const char *text)
{
	static const char *const names[] = { "wait", "drop" };
	size_t index;

	TRY(option_choose(text, names, ARRAY_LENGTH(names), &index));
	*(bool *)field = index == 0;
	return NULL;
}

static struct error *parse_clock(void *field, const char *text)
{
	static const char *const names[] = {
		[CLOCK_KIND_AUTO] = "auto", [CLOCK_KIND_TSC] = "tsc", [CLOCK_KIND_SYSTEM] = "system"
	};
	size_t index;

	TRY(option_choose(text, names, ARRAY_LENGTH(names), &index));
	*(enum clock_kind *)field = (enum clock_kind)index;
	return NULL;
}

#define FIELD(member) offsetof(struct record_settings, member)

static const struct option_spec specs[] = {
	{ 'o', "output", "FILE", "write the trace here (default trace.weft)", option_text,
	  FIELD(recording.output) },
	{ 'F', "function", "GLOB[@MODULE]", "trace only these functions; repeatable",
	  option_text_list, FIELD(included) },
	{ 'N', "exclude", "GLOB[@MODULE]", "do not trace these; repeatable", option_text_list,
	  FIELD(excluded) },
	{ 0, "args", "GLOB[@MODULE]", "also record the arguments and results of these; repeatable",
	  option_text_list, FIELD(with_values) },
	{ 0, "sources", "LIST", "what to record: functions", parse_sources },
	{ 'u', "user", "NAME", "run CMD as this user (under sudo, the caller)", option_text,
	  FIELD(recording.user) },
	{ 0, "max-size", "SIZE", "stop recording when the trace is this large", option_size,
	  FIELD(recording.max_size) },
	{ 0, "on-full", "wait|drop", "what a thread does when weft is behind (default wait)",
	  parse_on_full, FIELD(recording.functions.wait_when_full) },
	{ 0, "clock", "auto|tsc|system", "how to time calls (default: the TSC, if stable)",
	  parse_clock, FIELD(recording.clock) },
};

static void record_settings_deinit(struct record_settings *settings)
{
	function_choice_deinit(&settings->recording.functions.choice);
	VECTOR_DEINIT(&settings->included);
	VECTOR_DEINIT(&settings->excluded);
	VECTOR_DEINIT(&settings->with_values);
}

static int run_record(struct invocation *call)
{
	CLEANUP(record_settings_deinit)
	struct record_settings settings = {
		.recording = { .sources = SOURCE_FUNCTIONS,
			       .output = "trace.weft",
			       .functions.wait_when_full = true },
	};
	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &settings) };
	struct function_choice *choice = &settings.recording.functions.choice;
	CLEANUP(recording_result_deinit) struct recording_result result = { STATUS_TRACER_FAILED };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;
	if (!call->operand_count)
		return command_misuse(call, error_new("record needs a command to run"));
	VECTOR_FOR_EACH(text, &settings.included)
		pattern_init(VECTOR_PUSH(&choice->included, (struct pattern){ 0 }), *text);
	VECTOR_FOR_EACH(text, &settings.excluded)
		pattern_init(VECTOR_PUSH(&choice->excluded, (struct pattern){ 0 }), *text);
	VECTOR_FOR_EACH(text, &settings.with_values)
		pattern_init(VECTOR_PUSH(&choice->with_values, (struct pattern){ 0 }), *text);
	settings.recording.command = call->operands;

	struct error *error = record_program(&settings.recording, &result);

	if (error)
		error_report(error);
	else if (result.recorded)
		print_record_summary(&result, settings.recording.output, settings.included.items);
	return result.status;
}

const struct command record_command = {
	.name = "record",
	.summary = "run a command and write a trace of its calls",
	.usage = "[options] [--] CMD [ARG...]",
	.description = "Traces CMD and every process that it starts, and exits with its status.\n",
	.runs_program = true,
	.run = run_record,
};
