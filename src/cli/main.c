#include <string.h>

#include "cli/commands.h"

static int print_version(void)
{
	if (puts("weft " WEFT_VERSION) >= 0 && fflush(stdout) == 0)
		return 0;
	error_report(error_errno("cannot write to standard output"));
	return STATUS_BAD_INPUT;
}

int main(int argc, char **argv)
{
	static char help[] = "help";

	if (argc < 2) {
		commands_print_overview(stderr);
		return STATUS_BAD_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0)
		return print_version();
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
		argv[1] = help;
	return commands_run(argc - 1, argv + 1);
}
