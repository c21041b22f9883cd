// The table of commands, in the order of `weft --help`. COMMAND(name) stands for `name_command`.
#pragma once

#include "cli/command.h"

// clang-format off
#define FOR_EACH_COMMAND(COMMAND) \
	/* Recording */ \
	COMMAND(record) \
	COMMAND(trace) \
	COMMAND(ctl) \
	\
	/* Reading */ \
	COMMAND(report) \
	COMMAND(why) \
	COMMAND(mem) \
	COMMAND(view) \
	COMMAND(replay) \
	COMMAND(diff) \
	COMMAND(sql) \
	COMMAND(info) \
	\
	/* Converting */ \
	COMMAND(import) \
	COMMAND(export) \
	COMMAND(cut) \
	\
	/* Preparing */ \
	COMMAND(list) \
	COMMAND(doctor) \
	COMMAND(completion) \
	\
	COMMAND(help)
// clang-format on

#define DECLARE_COMMAND(name) extern const struct command name##_command;
FOR_EACH_COMMAND(DECLARE_COMMAND)

// It ends with NULL.
extern const struct command *const commands[];

// NULL if there is none of that name.
const struct command *commands_find(const char *name);

// Runs the command that `argv[0]` names, and returns its exit status.
int commands_run(int argc, char **argv);

void commands_print_overview(FILE *out);
