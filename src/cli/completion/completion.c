#include "cli/commands.h"

static int run_completion(struct invocation *call)
{
	return command_finish(call, error_new("this version cannot do that yet"));
}

const struct command completion_command = {
	.name = "completion",
	.summary = "print a shell's completion script",
	.usage = "[options]",
	.run = run_completion,
};
