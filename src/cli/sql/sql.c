#include "cli/commands.h"

static int run_sql(struct invocation *call)
{
	return command_finish(call, error_new("this version cannot do that yet"));
}

const struct command sql_command = {
	.name = "sql",
	.summary = "query one trace or many with SQL",
	.usage = "[options]",
	.run = run_sql,
};
