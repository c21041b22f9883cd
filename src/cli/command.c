#include "cli/command.h"

static void print_help(const struct command *command, const struct option_parser *parser)
{
	printf("Usage: weft %s %s\n\n%s\n", command->name, command->usage,
	       command->description ? command->description : command->summary);
	options_print_help(parser, stdout);
	printf("\nSee also: man weft-%s\n", command->name);
}

bool command_parse(struct invocation *call, const struct option_group *groups, size_t count)
{
	if (call->inspect) {
		call->inspect(call, groups, count);
		return false;
	}

	const struct command *command = call->command;
	struct option_parser parser = {
		.groups = groups,
		.group_count = count,
		.stop_at_operand = command->runs_program,
	};
	struct error *error = options_parse(&parser, call->argc, call->argv);

	if (error) {
		call->status = command_misuse(call, error);
		return false;
	}
	if (parser.wants_help) {
		print_help(command, &parser);
		call->status = 0;
		return false;
	}
	call->operands = call->argv + parser.first_operand;
	call->operand_count = call->argc - parser.first_operand;
	if (!command->runs_program && call->operand_count > command->most_operands) {
		const char *extra = call->operands[command->most_operands];

		call->status = command_misuse(call, error_new("unexpected argument '%s'", extra));
		return false;
	}
	return true;
}

int command_misuse(const struct invocation *call, struct error *error)
{
	if (!error->remedy)
		error_remedy(error, "see 'weft %s --help'", call->command->name);
	error_report(error);
	return call->command->runs_program ? STATUS_TRACER_FAILED : STATUS_BAD_USAGE;
}

int command_finish(const struct invocation *call, struct error *error)
{
	if (!error)
		return 0;
	error_report(error);
	return call->command->runs_program ? STATUS_TRACER_FAILED : STATUS_BAD_INPUT;
}
