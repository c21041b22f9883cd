#include "base/memory.h"
#include "cli/commands.h"
#include "cli/mem/report.h"
#include "cli/reading.h"
#include "cli/wording.h"

#define LIMIT_UNSET UINT64_MAX

enum {
	OVERVIEW_ROWS = 5,
	OVERVIEW_PARTS = 4,
	TABLE_PARTS = 16,
	SHARED_LINES = 10000, // their rows would otherwise take more memory than the search
};

struct mem_settings {
	enum mem_view view;
	enum table_format format;
	uint64_t limit;
	bool no_pager;
};

#define SETTING(field) offsetof(struct mem_settings, field)

static struct error *option_by(void *field, const char *text)
{
	static const char *const names[] = {
		[MEM_OBJECTS] = "object", [MEM_FUNCTIONS] = "function", [MEM_LINES] = "line",
		[MEM_LEVELS] = "level",   [MEM_NUMA] = "numa",          [MEM_SHARING] = "sharing",
	};
	size_t index;

	TRY(option_choose(text, names, ARRAY_LENGTH(names), &index));
	*(enum mem_view *)field = (enum mem_view)index;
	return NULL;
}

static const struct option_spec specs[] = {
	{ 0, "by", "WHAT", "one table: object, function, line, level, numa or sharing", option_by,
	  SETTING(view) },
	{ 'n', "limit", "ROWS", "show only the first rows (default: 5 in the overview)",
	  option_count, SETTING(limit) },
	{ 0, "format", "FORMAT", "table (the default), json or csv", option_table_format,
	  SETTING(format) },
	{ 0, "no-pager", NULL, "write straight to the terminal", option_flag, SETTING(no_pager) },
};

// CSV has no room for what the other formats say beside their tables.
static void print_csv(const struct mem_report *report, FILE *out)
{
	static const struct {
		mem_table_maker *make;
		mem_obstacle *obstacle;
	} views[] = {
		[MEM_OBJECTS] = { mem_objects, mem_why_no_objects },
		[MEM_FUNCTIONS] = { mem_functions },
		[MEM_LINES] = { mem_lines },
		[MEM_LEVELS] = { mem_levels, mem_why_no_levels },
		[MEM_NUMA] = { mem_numa, mem_why_no_numa },
		[MEM_SHARING] = { mem_sharing, mem_why_no_sharing },
	};
	mem_obstacle *obstacle = views[report->view].obstacle;
	CLEANUP(mem_notes_deinit) mem_notes notes = mem_collect_notes(report);
	CLEANUP(table_deinit) struct table table;

	VECTOR_FOR_EACH(note, &notes)
		notice("%s", *note);
	if (obstacle && obstacle(report->profile))
		notice("the table has no rows: %s", obstacle(report->profile));
	views[report->view].make(&table, report);
	table_print_csv(&table, out);
}

static struct mem_report plan_report(const struct mem_settings *settings,
				     const struct memory_profile *profile)
{
	struct mem_report report = { profile->trace,   profile,         settings->view,
				     settings->format, settings->limit, .part_limit = UINT64_MAX };

	if (report.format == FORMAT_CSV && report.view == MEM_OVERVIEW)
		report.view = MEM_OBJECTS;
	if (report.format == FORMAT_TABLE)
		report.part_limit = report.view == MEM_OVERVIEW ? OVERVIEW_PARTS : TABLE_PARTS;
	if (report.format == FORMAT_TABLE && report.view == MEM_OVERVIEW &&
	    report.limit == LIMIT_UNSET)
		report.limit = OVERVIEW_ROWS;
	report.shared_limit = report.limit == LIMIT_UNSET ? SHARED_LINES : report.limit;
	return report;
}

static void read_accesses(struct memory_profile *profile, struct reading *reading,
			  bool finds_sharing)
{
	reading->selection.wants_only_accesses = true;

	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(reading->trace, &reading->selection,
					finds_sharing ? ORDER_BY_TIME : ORDER_BY_THREAD, "reading");

	profile_memory(profile, stream, finds_sharing);
}

static struct error *mem(const void *chosen, struct reading *reading)
{
	const struct mem_settings *settings = chosen;
	const struct trace *trace = reading->trace;

	if (!trace->samplers.count)
		return error_remedy(error_new("%s has no samples of memory", trace->path),
				    "take them with: weft record --sources mem -- CMD");

	CLEANUP(memory_profile_deinit) struct memory_profile profile;
	struct screen screen;

	memory_profile_init(&profile, trace);

	struct mem_report report = plan_report(settings, &profile);

	read_accesses(&profile, reading, mem_shows(&report, MEM_SHARING));
	screen_open(&screen, report.format == FORMAT_TABLE && !settings->no_pager);
	if (report.format == FORMAT_JSON)
		mem_print_json(&report, screen.file);
	else if (report.format == FORMAT_CSV)
		print_csv(&report, screen.file);
	else
		mem_print_text(&report, &screen);
	return screen_close(&screen);
}

static int run_mem(struct invocation *call)
{
	struct mem_settings settings = { MEM_OVERVIEW, .limit = LIMIT_UNSET };

	return reading_run(call, OPTION_GROUP("Options", specs, &settings), mem);
}

const struct command mem_command = {
	.name = "mem",
	.summary = "show which data is slow to reach, in which function, and why",
	.usage = "[options] [TRACE]",
	.description =
		"Ranks data, code and shared cache lines by what their sampled accesses cost.\n"
		"Cost is latency in cycles, or CPU time where a timer took the samples.\n"
		"To begin: weft record --sources mem -- ./program && weft mem",
	.most_operands = 1,
	.run = run_mem,
};
