// What a command is, and what all commands share. Each lives in a file of its own:
//
//	static int run_example(struct invocation *call)
//	{
//		struct example_settings settings = { .depth = 10 };
//		const struct option_group groups[] = { OPTION_GROUP("Options", specs, &settings) };
//
//		if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
//			return call->status;
//		return command_finish(call, example(&settings, call->operands));
//	}
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "cli/options.h"

enum {
	STATUS_BAD_INPUT = 1,
	STATUS_BAD_USAGE = 2,
	STATUS_TRACER_FAILED = 125, // leaves the low statuses to the traced program
};

struct invocation {
	const struct command *command;
	int argc;
	char **argv; // starts with the command's name

	// Set by `command_parse`. The operands end with NULL, as execv wants.
	char **operands;
	int operand_count;
	int status;

	// If set, `command_parse` hands it the options, parses nothing and returns false.
	void (*inspect)(struct invocation *call, const struct option_group *groups, size_t count);
};

struct command {
	const char *name;
	const char *summary;     // one line, for the list of commands
	const char *usage;       // what follows "weft NAME", such as "[options] [TRACE]"
	const char *description; // for --help, with its own line breaks; or NULL
	int most_operands;       // ignored with `runs_program`

	// The operands are a command line: options stop at the first of them, and bad usage and
	// failure both exit with STATUS_TRACER_FAILED.
	bool runs_program;

	int (*run)(struct invocation *call); // returns the exit status
};

// Fills the groups' settings and the operands. False if the command must return `call->status`
// now, because help or a usage error has been printed.
bool command_parse(struct invocation *call, const struct option_group *groups, size_t count);

// Reports and frees a usage error, and returns the exit status for it.
int command_misuse(const struct invocation *call, struct error *error);

// Reports and frees `error` unless it is NULL, and returns the exit status for it.
int command_finish(const struct invocation *call, struct error *error);
