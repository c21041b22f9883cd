// The pages of `weft mem` for people.
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "cli/bar.h"
#include "cli/mem/report.h"
#include "cli/wording.h"

enum {
	LEAST_ADVISED_PERCENT = 25,
};

struct page {
	const struct mem_report *report;
	const struct memory_profile *profile;
	const struct screen *screen;
	bool is_overview;
};

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? (double)part * 100 / (double)whole : 0;
}

static double cost_percent(const struct page *page, struct memory_cost cost)
{
	enum cost_unit unit = page->profile->unit;

	return percent(cost_in(cost, unit), cost_in(page->profile->all.cost, unit));
}

static void print_basis(const struct page *page)
{
	const struct trace *trace = page->report->trace;
	struct memory_cost all = page->profile->all.cost;

	for (size_t i = 0; i < trace->samplers.count; i++)
		if (page->profile->by_sampler[i])
			screen_line(
				page->screen, STYLE_PLAIN, "%s by %s (%s).",
				count_of(page->profile->by_sampler[i], "sample", "samples").text,
				memory_route_name(trace->samplers.items[i].route),
				trace->samplers.items[i].description);
	if (page->profile->unit == COST_NS)
		screen_line(page->screen, STYLE_PLAIN, "Cost is CPU time: %s in all.",
			    format_duration(all.amount).text);
	else if (page->profile->unit == COST_CYCLES)
		screen_line(page->screen, STYLE_PLAIN,
			    "Cost is the sampled accesses' latency: %s in all.",
			    count_of(all.amount, "cycle", "cycles").text);
	else
		screen_line(page->screen, STYLE_PLAIN,
			    "Cost is the number of samples, as they have no latency.");
}

static void print_title(const struct page *page, const char *title)
{
	fputc('\n', page->screen->file);
	screen_line(page->screen, STYLE_BOLD, "%s", title);
}

// The title is for the overview, and may be NULL. A table without rows is left out.
static void print_table(const struct page *page, const char *title, mem_table_maker *make,
			const char *by)
{
	CLEANUP(table_deinit) struct table table;
	size_t dropped = make(&table, page->report);

	if (!table.order.count)
		return;
	if (!page->is_overview)
		fputc('\n', page->screen->file);
	else if (title)
		print_title(page, title);
	table_print(&table, page->screen, page->is_overview ? "  " : "");
	if (dropped && page->is_overview)
		screen_line(page->screen, STYLE_DIM, "  (and %s more; --by %s lists them)",
			    format_count(dropped).text, by);
	else if (dropped)
		screen_line(page->screen, STYLE_DIM, "(and %s more)", format_count(dropped).text);
}

static bool has_source_lines(const struct page *page)
{
	VECTOR_FOR_EACH(cell, &page->profile->cells)
		if (page->report->trace->sites.items[cell->site].line)
			return true;
	return false;
}

// A mutex has a few reads beside its lock word, which nobody can move away.
static bool deserves_advice(const struct page *page, const struct shared_line *line, bool of_true)
{
	enum cost_unit unit = page->profile->unit;

	return line->is_true == of_true ||
	       percent(cost_in(of_true ? line->true_cost : line->false_cost, unit),
		       cost_in(line->cost, unit)) >= LEAST_ADVISED_PERCENT;
}

static void print_advice(const struct page *page)
{
	size_t shown = smaller(page->profile->shared_lines.count, page->report->shared_limit);
	const char *indent = page->is_overview ? "  " : "";
	bool has_true = false, has_false = false;

	for (size_t i = 0; i < shown; i++) {
		has_true |= deserves_advice(page, &page->profile->shared_lines.items[i], true);
		has_false |= deserves_advice(page, &page->profile->shared_lines.items[i], false);
	}
	if (has_false)
		screen_line(page->screen, STYLE_CYAN,
			    "%sFalse sharing: threads use different bytes of one line. "
			    "Put those fields %u bytes apart.",
			    indent, 1U << page->profile->watch.line_bits);
	if (has_true)
		screen_line(page->screen, STYLE_CYAN,
			    "%sTrue sharing: threads use the same bytes. "
			    "Write less often, or give each thread its own copy.",
			    indent);
}

static void print_sharing(const struct page *page)
{
	if (mem_why_no_sharing(page->profile))
		return;
	if (page->profile->shared_lines.count) {
		print_table(page, "Shared cache lines", mem_sharing, "sharing");
		print_advice(page);
		return;
	}
	fputc('\n', page->screen->file);
	screen_line(page->screen, STYLE_GREEN, "No cache line was seen to be shared.");
}

static void print_band(const struct page *page, unsigned band, uint64_t tallest)
{
	struct memory_cost cost = page->profile->bands[band];

	screen_printf(page->screen, cost.samples ? STYLE_PLAIN : STYLE_DIM, "  %6s - %-6s  %*s",
		      format_count(cycle_band_start(band)).text,
		      format_count(cycle_band_start(band + 1) - 1).text,
		      (int)strlen(format_count(tallest).text), format_count(cost.samples).text);
	if (cost.samples) {
		fputs("  ", page->screen->file);
		bar_print(page->screen, STYLE_BLUE, (double)cost.samples / (double)tallest);
	}
	fputc('\n', page->screen->file);
}

static void print_histogram(const struct page *page)
{
	unsigned first = CYCLE_BANDS, last = 0;
	uint64_t tallest = 0;

	for (unsigned band = 0; band < CYCLE_BANDS; band++) {
		if (!page->profile->bands[band].samples)
			continue;
		first = (unsigned)smaller(first, band);
		last = band;
		tallest = larger(tallest, page->profile->bands[band].samples);
	}
	if (tallest)
		print_title(page, "Samples by latency, in cycles");
	for (unsigned band = first; band <= last; band++)
		print_band(page, band, tallest);
}

static void print_ratio(const struct page *page, const char *label, const char *what,
			struct memory_cost part, uint64_t known)
{
	fputc('\n', page->screen->file);
	screen_styled(page->screen, STYLE_BOLD, label);
	screen_line(page->screen, STYLE_PLAIN, " %s of %s (%.1f%%) %s, with %.1f%% of the cost.",
		    format_count(part.samples).text, count_of(known, "sample", "samples").text,
		    percent(part.samples, known), what, cost_percent(page, part));
}

static void print_levels(const struct page *page)
{
	const struct memory_tally *all = &page->profile->all;

	print_table(page, "Where the data came from", mem_levels, "level");
	print_histogram(page);
	if (all->with_tlb)
		print_ratio(page, "TLB:", "missed",
			    (struct memory_cost){ all->tlb_misses, all->tlb_miss_amount },
			    all->with_tlb);
}

static void print_numa(const struct page *page)
{
	const struct memory_tally *all = &page->profile->all;

	if (!all->with_node)
		return;
	print_ratio(page, "NUMA:", "went to another node",
		    (struct memory_cost){ all->remote, all->remote_amount }, all->with_node);
	print_table(page, NULL, mem_numa, "numa");
}

static const struct omission {
	enum mem_view view;
	const char *what;
	mem_obstacle *obstacle;
} omissions[] = {
	{ MEM_OBJECTS, "names of data", mem_why_no_objects },
	{ MEM_SHARING, "verdicts on sharing", mem_why_no_sharing },
	{ MEM_LEVELS, "cache levels", mem_why_no_levels },
	{ MEM_LEVELS, "latencies", mem_why_no_latency },
	{ MEM_LEVELS, "TLB misses", mem_why_no_tlb },
	{ MEM_NUMA, "NUMA nodes", mem_why_no_numa },
};

static const char *reason_for(const struct page *page, size_t index)
{
	return index < ARRAY_LENGTH(omissions) && mem_shows(page->report, omissions[index].view)
		       ? omissions[index].obstacle(page->profile)
		       : NULL;
}

// Neighbours with one reason share a line.
static void print_omissions(const struct page *page)
{
	CLEANUP(buffer_deinit) struct buffer list = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(omissions); i++) {
		const char *reason = reason_for(page, i), *next = reason_for(page, i + 1);
		bool goes_on = reason && next && strcmp(reason, next) == 0;

		if (!reason)
			continue;
		buffer_put_text(&list, !list.size ? "" : goes_on ? ", " : " or ");
		buffer_put_text(&list, omissions[i].what);
		if (goes_on)
			continue;
		screen_line(page->screen, STYLE_DIM, "No %.*s: %s.", (int)list.size,
			    (const char *)list.bytes, reason);
		list.size = 0;
	}
}

static void print_preface(const struct page *page)
{
	CLEANUP(mem_notes_deinit) mem_notes notes = mem_collect_notes(page->report);

	print_basis(page);
	VECTOR_FOR_EACH(note, &notes)
		screen_line(page->screen, STYLE_DIM, "%s", *note);
	print_omissions(page);
}

void mem_print_text(const struct mem_report *report, const struct screen *screen)
{
	const struct page page = { report, report->profile, screen, report->view == MEM_OVERVIEW };

	if (!page.profile->all.cost.samples) {
		screen_line(screen, STYLE_PLAIN, "No samples of memory were %s.",
			    report->trace->totals.accesses ? "chosen" : "taken");
		return;
	}
	print_preface(&page);
	if (mem_shows(report, MEM_OBJECTS))
		print_table(&page, "Data", mem_objects, "object");
	if (mem_shows(report, MEM_FUNCTIONS))
		print_table(&page, "Functions", mem_functions, "function");
	if (report->view == MEM_LINES || (page.is_overview && has_source_lines(&page)))
		print_table(&page, "Source lines", mem_lines, "line");
	if (mem_shows(report, MEM_SHARING))
		print_sharing(&page);
	if (mem_shows(report, MEM_LEVELS))
		print_levels(&page);
	if (mem_shows(report, MEM_NUMA))
		print_numa(&page);
}
