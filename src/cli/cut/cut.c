#include "cli/commands.h"

static int run_cut(struct invocation *call)
{
	return command_finish(call, error_new("this version cannot do that yet"));
}

const struct command cut_command = {
	.name = "cut",
	.summary = "make a smaller trace, or one that is safe to share",
	.usage = "[options]",
	.run = run_cut,
};
