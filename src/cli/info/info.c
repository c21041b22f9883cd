#include "base/text.h"
#include "cli/commands.h"
#include "cli/info/tallies.h"
#include "cli/info/text.h"
#include "cli/reading.h"

struct info_settings {
	enum table_format format;
	bool lists_all, no_pager;
};

static const struct option_spec specs[] = {
	{ 'a', "all", NULL, "list every thread, gap and function that is not fully traced",
	  option_flag, offsetof(struct info_settings, lists_all) },
	{ 0, "format", "FORMAT", "table (the default), json or csv", option_table_format,
	  offsetof(struct info_settings, format) },
	{ 0, "no-pager", NULL, "write straight to the terminal", option_flag,
	  offsetof(struct info_settings, no_pager) },
};

static struct selected_totals count_selected(struct reading *reading)
{
	struct selected_totals totals = { .known = selection_narrows(&reading->selection) };

	if (!totals.known)
		return totals;

	AUTO_DESTROY(event_stream)
	struct event_stream *stream = selection_stream_create(reading->trace, &reading->selection,
							      ORDER_BY_THREAD, "reading");
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));) {
		totals.events += count;
		for (size_t i = 0; i < count; i++) {
			totals.calls += events[i].type == EVENT_ENTER && !events[i].resumed;
			totals.syscalls += events[i].type == EVENT_SYSCALL;
			totals.samples += events[i].type == EVENT_SAMPLE;
			totals.accesses += events[i].type == EVENT_MEMORY;
		}
	}
	return totals;
}

// Takes over `table`.
static void print_json_list(FILE *out, const char *key, struct table *table)
{
	fputs(",\n", out);
	table_print_json(table, out, key);
	table_deinit(table);
}

static void print_json(FILE *out, const struct trace *trace, const struct table *summary,
		       uint64_t origin_ns)
{
	struct table table;

	fputs("{\n", out);
	table_print_json_members(summary, out);
	fputs(",\n  \"remarks\": [", out);
	VECTOR_FOR_EACH(remark, &trace->remarks) {
		fputs(remark == trace->remarks.items ? "" : ", ", out);
		text_write_json(out, *remark);
	}
	fputc(']', out);
	info_modules(&table, trace);
	print_json_list(out, "modules", &table);
	info_threads(&table, trace);
	print_json_list(out, "thread_list", &table);
	info_gaps(&table, trace, origin_ns);
	print_json_list(out, "gaps", &table);
	info_omissions(&table, trace);
	print_json_list(out, "omissions", &table);
	info_partial_functions(&table, trace, origin_ns);
	print_json_list(out, "partial_list", &table);
	info_counters(&table, trace);
	print_json_list(out, "counters", &table);
	info_samplers(&table, trace);
	print_json_list(out, "memory_routes", &table);
	fputs(",\n", out);
	info_print_tallies_json(out, trace);
	fputs("\n}\n", out);
}

static struct error *info(const void *chosen, struct reading *reading)
{
	const struct info_settings *settings = chosen;
	struct trace *trace = reading->trace;
	uint64_t origin_ns = selection_time_origin(&reading->selection, trace);
	CLEANUP(table_deinit) struct table summary;
	struct screen screen;

	trace_verify(trace);

	struct selected_totals selected = count_selected(reading);

	info_summary(&summary, trace, &selected);
	screen_open(&screen, settings->format == FORMAT_TABLE && !settings->no_pager);
	if (settings->format == FORMAT_JSON)
		print_json(screen.file, trace, &summary, origin_ns);
	else if (settings->format == FORMAT_CSV)
		table_print_csv(&summary, screen.file);
	else
		info_print_text(&screen, trace, &selected, origin_ns, settings->lists_all);
	return screen_close(&screen);
}

static int run_info(struct invocation *call)
{
	struct info_settings settings = { 0 };

	return reading_run(call, OPTION_GROUP("Options", specs, &settings), info);
}

const struct command info_command = {
	.name = "info",
	.summary = "show what a trace holds, and what it lacks",
	.usage = "[options] [TRACE]",
	.description = "Checks a whole trace, and shows what it holds and what it lacks.\n"
		       "Options that choose events add a count of what they choose.",
	.most_operands = 1,
	.run = run_info,
};
