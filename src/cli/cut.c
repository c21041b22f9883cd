#include "cut/cut.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/same_file.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/unfinished.h"
#include "cli/wording.h"

struct cut_settings {
	const char *output;
	bool redacts;
};

static const struct option_spec specs[] = {
	{ 'o', "output", "FILE", "write the cut here", option_text,
	  offsetof(struct cut_settings, output) },
	{ 0, "redact", NULL, "leave out captured data, values, paths and kernel addresses",
	  option_flag, offsetof(struct cut_settings, redacts) },
};

// An existing output becomes FILE.old, which must not be the input either.
static struct error *check_output(const char *output, const char *input)
{
	AUTO_FREE char *old = xasprintf("%s.old", output);
	struct stat file;

	if (stat(input, &file) != 0 || access(output, F_OK) != 0 ||
	    !(is_file_at(&file, output) || is_file_at(&file, old)))
		return NULL;
	return error_remedy(error_new("writing %s would replace %s, the trace that is being cut",
				      output, input),
			    "name another file with -o");
}

static void print_summary(const struct cut_result *result, const struct cut_settings *settings,
			  const struct reading *reading)
{
	uint64_t origin_ns = selection_time_origin(&reading->selection, reading->trace);
	bool wall_clock = reading->selection.wall_clock;
	const char *unit = wall_clock ? "" : "s";

	notice("kept %s of %s, from %s%s to %s%s, in %s (%s%s)",
	       count_of(result->events, "event", "events").text,
	       count_of(result->threads, "thread", "threads").text,
	       format_moment(origin_ns + result->from_ns, wall_clock).text, unit,
	       format_moment(origin_ns + result->to_ns, wall_clock).text, unit, settings->output,
	       format_size(result->size).text, settings->redacts ? ", redacted" : "");
}

static struct error *cut_to_file(const struct cut_settings *settings, struct reading *reading)
{
	CLEANUP(private_file_deinit) struct private_file file = { .fd = -1 };
	const struct cut_options options = { &reading->selection, settings->redacts, "cutting" };
	struct cut_result result;

	TRY(check_output(settings->output, reading->trace->path));
	signal(SIGXFSZ, SIG_IGN); // makes a limit on file size a write error like any other
	catch_interruptions();
	TRY(private_file_init(&file, settings->output));
	unfinished_file = file.temporary;

	struct error *error = cut_trace(reading->trace, &options, file.fd, &result);

	unfinished_file = NULL;
	TRY(error);
	TRY(private_file_publish(&file, true));
	print_summary(&result, settings, reading);
	return NULL;
}

static int run_cut(struct invocation *call)
{
	struct cut_settings settings = { 0 };
	CLEANUP(reading_deinit) struct reading reading;

	reading_init(&reading);

	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &settings),
					       reading_options(&reading) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;
	if (!settings.output || !*settings.output || strcmp(settings.output, "-") == 0)
		return command_misuse(call, error_remedy(error_new("no file is named for the cut"),
							 "name one, as in '-o part.weft'"));
	if (!reading_open(&reading, call))
		return call->status;
	return reading_finish(&reading, call, cut_to_file(&settings, &reading));
}

const struct command cut_command = {
	.name = "cut",
	.summary = "make a smaller trace, or one that is safe to share",
	.usage = "[options] -o FILE [TRACE]",
	.description = "Writes the part of a trace that the options choose as a trace of its own.\n"
		       "Its times still count from the start of the recording.",
	.most_operands = 1,
	.run = run_cut,
};
