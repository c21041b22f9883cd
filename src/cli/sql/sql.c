#include <fnmatch.h>
#include <limits.h>

#include "analysis/partial.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/sql/printer.h"
#include "spark/spark.h"
#include "sql/query.h"

struct sql_run {
	const char *master; // or NULL for SQLite
	bool no_pager;
	struct printer printer;
	text_list paths;
	struct reading reading;
	const struct invocation *call;
	size_t unreadable;
};

static struct error *option_engine(void *field, const char *text)
{
	bool is_sqlite = strcmp(text, "sqlite") == 0;

	if (!is_sqlite && !spark_is_master(text))
		return error_new("'%s' is neither sqlite nor spark://HOST:PORT", text);
	*(const char **)field = is_sqlite ? NULL : text;
	return NULL;
}

static const struct option_spec specs[] = {
	{ 'i', "input", "FILE",
	  "a trace, as an operand is; repeatable (default: " DEFAULT_TRACE ")", option_text_list,
	  offsetof(struct sql_run, paths) },
	{ 0, "engine", "ENGINE", "sqlite (the default) or spark://HOST:PORT", option_engine,
	  offsetof(struct sql_run, master) },
	{ 0, "format", "FORMAT", "table (the default), json or csv", option_table_format,
	  offsetof(struct sql_run, printer.format) },
	{ 0, "no-pager", NULL, "write straight to the terminal", option_flag,
	  offsetof(struct sql_run, no_pager) },
};

static struct error *accept_trace(void *context, struct trace *trace)
{
	struct sql_run *run = context;

	TRY(reading_accept(trace, &run->reading.selection));
	// Among many traces, it is usual that some lack a thread or a function.
	if (run->paths.count == 1)
		selection_check(&run->reading.selection, trace);
	return NULL;
}

static void report_unreadable(void *context, struct error *error)
{
	struct sql_run *run = context;

	run->unreadable++;
	error_report(error);
}

static void review_trace(void *context, struct trace *trace)
{
	const struct sql_run *run = context;
	const struct reading reading = { .selection = run->reading.selection, .trace = trace };
	struct partial_functions partial =
		find_partial_functions(trace, reading.selection.window, NULL);

	if (run->paths.count == 1)
		reading_warn_of_partial(&reading);
	else if (partial.count)
		notice("warning: %s lacks calls of functions that were %s; 'weft info' lists them",
		       trace->path, partial_cause(partial));
	reading_finish(&reading, run->call, NULL);
}

static struct error *run_on_sqlite(struct sql_run *run, const char *sql)
{
	const struct trace_watcher watcher = { run, accept_trace, report_unreadable, review_trace };
	const struct result_listener listener = printer_listener(&run->printer);
	struct trace_set *traces = trace_set_create(run->paths.items, run->paths.count, &watcher);
	struct error *error = NULL;

	if (trace_set_has_readable(traces))
		error = printer_finish(&run->printer,
				       query_run(sql, traces, &run->reading.selection, &listener));
	if (!error)
		trace_set_check_all(traces);
	trace_set_destroy(traces);
	return error;
}

static void take_spark_problem(void *context, const char *message, bool is_unreadable)
{
	((struct sql_run *)context)->unreadable += is_unreadable;
	notice("%s", message);
}

static struct error *run_on_spark(struct sql_run *run, const char *sql)
{
	const struct spark_query query = { run->master, sql, run->paths.items, run->paths.count,
					   &run->reading.selection };
	const struct spark_listener listener = { printer_listener(&run->printer), run,
						 take_spark_problem };

	return printer_finish(&run->printer, spark_run(&query, &listener));
}

static void sql_run_deinit(struct sql_run *run)
{
	VECTOR_DEINIT(&run->paths);
	reading_deinit(&run->reading);
}

// A query that ends so, as in a comment, has a space.
static bool names_trace(const char *operand)
{
	return !strpbrk(operand, " \t\n") && fnmatch("*.weft", operand, 0) == 0;
}

static struct error *check_usage(const struct sql_run *run)
{
	if (run->call->operand_count == 0 || names_trace(run->call->operands[0]))
		return error_remedy(
			error_new("the query is missing%s",
				  run->call->operand_count ? ": it comes before the traces" : ""),
			"try: weft sql 'SELECT name, count(*) FROM calls GROUP BY name'");
	return reading_check_window(&run->reading);
}

static int run_sql(struct invocation *call)
{
	CLEANUP(sql_run_deinit) struct sql_run run = { .call = call };

	reading_init(&run.reading);

	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &run),
					       reading_selection_options(&run.reading) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;

	struct error *error = check_usage(&run);

	if (error)
		return command_misuse(call, error);
	for (int i = 1; i < call->operand_count; i++)
		VECTOR_PUSH(&run.paths, call->operands[i]);
	if (!run.paths.count)
		VECTOR_PUSH(&run.paths, DEFAULT_TRACE);
	run.printer.may_page = !run.no_pager;
	error = (run.master ? run_on_spark : run_on_sqlite)(&run, call->operands[0]);
	if (!error && run.unreadable && run.unreadable < run.paths.count)
		error = error_new("the result lacks %zu of %zu traces, which could not be read",
				  run.unreadable, run.paths.count);
	if (!error && run.unreadable)
		return STATUS_BAD_INPUT;
	return command_finish(call, error);
}

const struct command sql_command = {
	.name = "sql",
	.summary = "query one trace or many with SQL",
	.usage = "[options] QUERY [TRACE...]",
	.description =
		"Runs one SELECT over the traces. The tables are calls, syscalls, sched, memory,\n"
		"threads, gaps and traces, and 'PRAGMA table_info(calls)' lists a table's "
		"columns.\n"
		"\n"
		"  weft sql 'SELECT name, count(*), sum(self_ns) FROM calls GROUP BY name'",
	.most_operands = INT_MAX,
	.run = run_sql,
};
