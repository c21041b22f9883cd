// What every command that reads a trace shares: its options, opening, and the closing warnings.
//
//	CLEANUP(reading_deinit) struct reading reading;
//
//	reading_init(&reading);
//	const struct option_group groups[] = { OPTION_GROUP(...), reading_options(&reading) };
//
//	if (!command_parse(call, groups, ARRAY_LENGTH(groups)) || !reading_open(&reading, call))
//		return call->status;
//	return reading_finish(&reading, call, example(reading.trace, &reading.selection));
#pragma once

#include "analysis/selection.h"
#include "cli/command.h"

#define DEFAULT_TRACE "trace.weft"

struct reading {
	const char *path; // from -i
	struct selection selection;
	struct trace *trace;
};

void reading_init(struct reading *reading);
void reading_deinit(struct reading *reading);

struct option_group reading_options(struct reading *reading);

// Opens the trace that the last operand or -i names, or trace.weft. False if the command must
// return `call->status` now, because an error has been printed.
bool reading_open(struct reading *reading, struct invocation *call);

// For a command that opens many traces itself: the options without -i, and the checks of
// `reading_open`. The last gives notices of how the trace's times must be taken.
struct option_group reading_selection_options(struct reading *reading);
struct error *reading_check_window(const struct reading *reading);
struct error *reading_accept(const struct trace *trace, const struct selection *selection);

// For readers whose output does not show which functions are partial.
void reading_warn_of_partial(const struct reading *reading);

// Warns of what the trace lacks, which is known only once it has been read. Then does as
// `command_finish`.
int reading_finish(const struct reading *reading, const struct invocation *call,
		   struct error *error);

// All of the above, for a command that checks nothing between parsing and opening. `show` gets the
// settings of `own`.
int reading_run(struct invocation *call, struct option_group own,
		struct error *(*show)(const void *settings, struct reading *reading));
