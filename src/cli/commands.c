#include "cli/commands.h"

#include <errno.h>
#include <string.h>

#include "base/suggest.h"

#define COMMAND_ADDRESS(name) &name##_command,

const struct command *const commands[] = { FOR_EACH_COMMAND(COMMAND_ADDRESS) NULL };

static struct error *unknown_command(const char *name)
{
	struct error *error =
		error_new("unknown %s '%s'", *name == '-' ? "option" : "command", name);
	struct suggestion nearest = { .typed = name };

	for (const struct command *const *command = commands; *command; command++)
		suggestion_consider(&nearest, (*command)->name);
	if (nearest.best)
		return error_remedy(error, "did you mean 'weft %s'?", nearest.best);
	return error_remedy(error, "see 'weft --help' for the commands");
}

// A failed write leaves a mark on the stream, so commands need not check each of theirs.
static struct error *flush_stdout(void)
{
	errno = 0;
	if (fflush(stdout) == 0 && !ferror(stdout))
		return NULL;
	return errno ? error_errno("cannot write to standard output")
		     : error_new("cannot write to standard output");
}

const struct command *commands_find(const char *name)
{
	const struct command *const *command = commands;

	while (*command && strcmp(name, (*command)->name) != 0)
		command++;
	return *command;
}

int commands_run(int argc, char **argv)
{
	struct invocation call = { .command = commands_find(argv[0]), .argc = argc, .argv = argv };

	if (!call.command) {
		error_report(unknown_command(argv[0]));
		return STATUS_BAD_USAGE;
	}

	int status = call.command->run(&call);

	return status ? status : command_finish(&call, flush_stdout());
}

void commands_print_overview(FILE *out)
{
	fputs("Usage: weft COMMAND [options]\n\n"
	      "Records every call that a program makes, and shows where its time went.\n\n"
	      "Commands:\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-12s%s\n", (*command)->name, (*command)->summary);
	fputs("\nTo begin: weft record -- ./program && weft report\n"
	      "See also: weft help COMMAND, weft --version, man weft\n",
	      out);
}
