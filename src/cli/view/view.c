#include "cli/commands.h"

static int run_view(struct invocation *call)
{
	return command_finish(call, error_new("this version cannot do that yet"));
}

const struct command view_command = {
	.name = "view",
	.summary = "explore a trace in a browser",
	.usage = "[options]",
	.run = run_view,
};
