#include "cli/commands.h"

static int run_diff(struct invocation *call)
{
	return command_finish(call, error_new("this version cannot do that yet"));
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show what changed between two traces",
	.usage = "[options]",
	.run = run_diff,
};
