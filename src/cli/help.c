#include "cli/commands.h"

static int run_help(struct invocation *call)
{
	if (!command_parse(call, NULL, 0))
		return call->status;
	if (call->operand_count) {
		char option[] = "--help";

		return commands_run(2, (char *[]){ call->operands[0], option, NULL });
	}
	commands_print_overview(stdout);
	return 0;
}

const struct command help_command = {
	.name = "help",
	.summary = "list the commands, or show the options of one",
	.usage = "[COMMAND]",
	.description = "Lists the commands, or shows the options of one.",
	.most_operands = 1,
	.run = run_help,
};
