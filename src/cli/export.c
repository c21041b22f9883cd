#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/counters.h"
#include "base/private_file.h"
#include "base/same_file.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/unfinished.h"
#include "cli/wording.h"
#include "export/export.h"

struct export_settings {
	const char *format_name;
	const char *output;
	const char *counter;
	const struct export_format *format;
	struct export_options options;
};

static struct error *option_table(void *field, const char *text)
{
	const char *names[TABLES];
	size_t index;

	for (enum table_id table = 0; table < TABLES; table++)
		names[table] = table_schema(table)->name;
	TRY(option_choose(text, names, TABLES, &index));
	*(enum table_id *)field = (enum table_id)index;
	return NULL;
}

static struct error *option_part(void *field, const char *text)
{
	const char *slash = strchr(text, '/');
	uint64_t number;
	uint64_t count;

	if (!slash)
		return error_new("'%s' is not K/N, as in 1/8", text);

	AUTO_FREE char *before = xstrndup(text, (size_t)(slash - text));

	TRY(parse_count(before, PARTS_MAX, &number));
	TRY(parse_count(slash + 1, PARTS_MAX, &count));
	if (!number || number > count)
		return error_new("there is no part %s: K counts from 1 to N", text);
	*(struct table_part *)field = (struct table_part){ (uint32_t)number, (uint32_t)count };
	return NULL;
}

static const struct option_spec specs[] = {
	{ 0, "format", "FORMAT", "one of the formats above", option_text,
	  offsetof(struct export_settings, format_name) },
	{ 'o', "output", "FILE", "write to this file, or for ctf and parquet this directory",
	  option_text, offsetof(struct export_settings, output) },
	{ 0, "samples", NULL, "for svg, folded and pprof: the samples, not the calls", option_flag,
	  offsetof(struct export_settings, options.of_samples) },
	{ 0, "counter", "NAME", "only this counter's samples; it implies --samples", option_text,
	  offsetof(struct export_settings, counter) },
	{ 0, "table", "NAME", "for parquet: only this table, as one file", option_table,
	  offsetof(struct export_settings, options.table) },
	{ 0, "part", "K/N", "with --table: only the K-th of N shares of its rows", option_part,
	  offsetof(struct export_settings, options.part) },
};

static bool writes_folder(const struct export_settings *settings)
{
	return settings->format->write_folder && settings->options.table == TABLES;
}

static bool names_the_trace(const char *path, const struct trace *trace)
{
	struct stat output;

	return (path ? stat(path, &output) : fstat(STDOUT_FILENO, &output)) == 0 &&
	       is_file_at(&output, trace->path);
}

static struct error *export_to(const struct export_settings *settings,
			       const struct reading *reading, int fd, const char *destination)
{
	const struct export_format *format = settings->format;

	if (format->binary && isatty(fd))
		return error_remedy(error_new("%s is a binary format, and %s is a terminal",
					      format->name, destination),
				    "name a file with -o");
	return export_trace(format, reading->trace, &reading->selection, &settings->options, fd,
			    destination);
}

static struct error *export_to_file(const struct export_settings *settings,
				    const struct reading *reading, const char *path)
{
	CLEANUP(private_file_deinit) struct private_file file = { .fd = -1 };

	catch_interruptions();
	TRY(private_file_init(&file, path));
	unfinished_file = file.temporary;

	struct error *error = export_to(settings, reading, file.fd, path);

	unfinished_file = NULL;
	return error ? error : private_file_publish(&file, false);
}

static struct error *export_to_folder(const struct export_format *format,
				      const struct reading *reading, const char *path)
{
	CLEANUP(private_folder_deinit) struct private_folder folder = { .fd = -1 };

	catch_interruptions();
	TRY(private_folder_init(&folder, path));
	unfinished_folder = &folder;

	struct error *error = format->write_folder(reading->trace, &reading->selection, &folder);

	unfinished_folder = NULL;
	return error ? error : private_folder_publish(&folder);
}

static struct error *choose_samples(struct export_settings *settings, struct reading *reading)
{
	const struct export_format *format = settings->format;
	struct trace *trace = reading->trace;
	uint32_t counter;

	if (format->write && format->write_folder && trace_has_only_samples(trace))
		notice("%s has no table of samples; jsonl has them", format->name);
	if (format->is_profile && trace->totals.accesses)
		notice("%s leaves out the %s, which 'weft mem' shows", format->name,
		       count_of(trace->totals.accesses, "memory sample", "memory samples").text);
	settings->options.of_samples |=
		settings->counter || (format->is_profile && trace_has_only_samples(trace));
	if (!settings->options.of_samples) {
		if (format->is_profile && trace->totals.samples)
			notice("this is a profile of the calls; --samples gives one of the %s",
			       count_of(trace->totals.samples, "sample", "samples").text);
		return NULL;
	}
	TRY(counter_choose(trace, settings->counter, &counter));

	AUTO_FREE char *others = counters_describe(trace, counter);

	if (settings->counter || format->has_one_counter || !others)
		reading->selection.counter_from_one = counter + 1;
	if (!settings->counter && format->has_one_counter && others)
		notice("these are the samples of '%s'; --counter takes the others: %s",
		       trace->counters.items[counter].name, others);
	return NULL;
}

static struct error *write_export(struct export_settings *settings, struct reading *reading)
{
	const char *path = settings->output;
	const char *destination = path ? path : "standard output";

	if (names_the_trace(path, reading->trace))
		return error_remedy(error_new("%s is the trace being read", destination),
				    "name another file with -o");
	TRY(choose_samples(settings, reading));
	signal(SIGXFSZ, SIG_IGN); // makes a limit on file size a write error like any other
	if (!path)
		TRY(export_to(settings, reading, STDOUT_FILENO, destination));
	else if (writes_folder(settings))
		TRY(export_to_folder(settings->format, reading, path));
	else
		TRY(export_to_file(settings, reading, path));
	reading_warn_of_partial(reading);
	return NULL;
}

static struct error *settle_usage(struct export_settings *settings)
{
	TRY(export_format_find(settings->format_name, &settings->format));

	const struct export_format *format = settings->format;
	struct export_options *options = &settings->options;
	bool has_tables = format->write && format->write_folder;

	if (!has_tables && (options->table != TABLES || options->part.count))
		return error_new("%s has no tables; --table and --part are for parquet",
				 format->name);
	if (options->part.count && options->table == TABLES)
		return error_remedy(error_new("--part is a share of one table"),
				    "name it, as in --table calls");
	if (!options->part.count)
		options->part = WHOLE_TABLE;
	if (writes_folder(settings) && !settings->output)
		return error_remedy(
			error_new("%s is a directory of files, and needs a name", format->name),
			"name a new one, as in -o trace.%s%s", format->name,
			has_tables ? ", or choose one file with --table" : "");
	if (has_tables && (options->of_samples || settings->counter))
		return error_remedy(error_new("%s has no table of samples", format->name),
				    "export them as jsonl, svg, folded or pprof");
	if (options->of_samples && !format->is_profile)
		return error_new(
			"%s has the samples anyway; --samples is for svg, folded and pprof",
			format->name);
	return NULL;
}

static int run_export(struct invocation *call)
{
	struct export_settings settings = { .options.table = TABLES };
	CLEANUP(reading_deinit) struct reading reading;

	reading_init(&reading);
	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &settings),
					       reading_options(&reading) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;

	struct error *error = settle_usage(&settings);

	if (error)
		return command_misuse(call, error);
	if (!reading_open(&reading, call))
		return call->status;
	return reading_finish(&reading, call, write_export(&settings, &reading));
}

const struct command export_command = {
	.name = "export",
	.summary = "convert a trace for Perfetto, pprof, flame graphs or scripts",
	.usage = "--format FORMAT [options] [TRACE]",
	.description =
		"Writes a trace in another tool's format:\n"
		"  jsonl     one JSON object for each event, in time order, for scripts\n"
		"  perfetto  a timeline for ui.perfetto.dev\n"
		"  chrome    a timeline as Trace Event JSON, for speedscope and others\n"
		"  folded    self time or samples for each stack, for flame graphs\n"
		"  pprof     the same, with calls or all counters, for 'go tool pprof'\n"
		"  ctf       a directory of LTTng's events, for babeltrace2 and Trace Compass\n"
		"  parquet   a directory of the tables of 'weft sql', for DuckDB and Spark\n"
		"  svg       a flame graph that stands alone, for a browser",
	.most_operands = 1,
	.run = run_export,
};
