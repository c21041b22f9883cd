#include "cli/info/text.h"

#include <string.h>

#include "analysis/partial.h"
#include "base/memory.h"
#include "base/units.h"
#include "cli/info/pt.h"
#include "cli/info/tallies.h"
#include "cli/wording.h"

enum {
	LABEL_WIDTH = 10,
	SHORT_LIST_ROWS = 12,
};

static const char *or_unknown(const char *text)
{
	return text && *text ? text : "unknown";
}

static void print_label(const struct screen *screen, const char *label)
{
	screen_printf(screen, STYLE_BOLD, "%-*s ", LABEL_WIDTH, label);
}

#define PRINT_FACT(screen, label, style, ...)                                                      \
	(print_label(screen, label), screen_line(screen, style, __VA_ARGS__))

static struct short_text calendar_time(const struct trace_header *header, uint64_t time_ns)
{
	return header->start_realtime_ns ? format_moment(header->start_realtime_ns + time_ns, true)
					 : (struct short_text){ "unknown" };
}

// An imported trace keeps its recording's own clock.
static const char *start_clock_name(const struct trace_header *header)
{
	return strcmp(header->clock, "perf") == 0 || strcmp(header->clock, "intel-pt") == 0 ||
			       clock_counts_instructions(header)
		       ? "the recording's clock"
		       : "CLOCK_MONOTONIC";
}

static void print_origin(const struct screen *screen, const struct trace *trace)
{
	const struct trace_header *header = &trace->header;

	PRINT_FACT(screen, "Command", STYLE_PLAIN, "%s", or_unknown(header->command));
	PRINT_FACT(screen, "Started", STYLE_PLAIN, "%s (%s %s)", calendar_time(header, 0).text,
		   start_clock_name(header), format_moment(header->start_monotonic_ns, false).text);
	if (trace->beginning_ns)
		PRINT_FACT(screen, "Kept from", STYLE_PLAIN, "%s (%ss into the recording)",
			   calendar_time(header, trace->beginning_ns).text,
			   format_moment(trace->beginning_ns, false).text);
	PRINT_FACT(screen, "Duration", STYLE_PLAIN, "%s",
		   format_duration(trace->duration_ns - trace->beginning_ns).text);
	PRINT_FACT(screen, "Host", STYLE_PLAIN, "%s, kernel %s", or_unknown(header->host),
		   or_unknown(header->kernel));
	PRINT_FACT(screen, "Recorder", STYLE_PLAIN, "weft %s; sources: %s; clock: %s",
		   or_unknown(header->weft_version), or_unknown(header->sources),
		   or_unknown(header->clock));
}

static void print_file(const struct screen *screen, const struct trace *trace)
{
	print_label(screen, "File");
	screen_printf(screen, STYLE_PLAIN, "%s, format %u.%u, %s", trace->path,
		      trace->major_version, trace->minor_version,
		      format_size(trace->file_size).text);
	// The kernel's events would be charged to the calls.
	if (trace->totals.calls && !trace->totals.syscalls && !trace->totals.sched_changes &&
	    !trace->totals.samples && !trace->samplers.count)
		screen_printf(screen, STYLE_PLAIN, ", %.2f bytes a call",
			      (double)trace->file_size / (double)trace->totals.calls);
	fputc('\n', screen->file);
}

// A count of 0 says something only of a source that was on.
static bool is_worth_showing(const struct trace *trace, const char *source, uint64_t count)
{
	return count || strstr(trace->header.sources, source);
}

static void print_selected(const struct screen *screen, const struct trace *trace,
			   const struct selected_totals *selected)
{
	print_label(screen, "Selected");
	screen_printf(screen, STYLE_PLAIN, "%s",
		      count_of(selected->events, "event", "events").text);
	if (is_worth_showing(trace, "functions", trace->totals.calls))
		screen_printf(screen, STYLE_PLAIN, ", %s",
			      count_of(selected->calls, "call", "calls").text);
	if (trace->totals.syscalls)
		screen_printf(screen, STYLE_PLAIN, ", %s",
			      count_of(selected->syscalls, "system call", "system calls").text);
	if (trace->totals.samples)
		screen_printf(screen, STYLE_PLAIN, ", %s",
			      count_of(selected->samples, "sample", "samples").text);
	if (trace->totals.accesses)
		screen_printf(screen, STYLE_PLAIN, ", %s",
			      count_of(selected->accesses, "memory sample", "memory samples").text);
	fputc('\n', screen->file);
}

static void print_samples(const struct screen *screen, const struct trace *trace)
{
	uint64_t samples = trace->totals.samples, truncated = info_truncated_stacks(trace);

	if (truncated)
		PRINT_FACT(screen, "Samples", STYLE_YELLOW, "%s; %s truncated",
			   format_count(samples).text, count_of(truncated, "stack", "stacks").text);
	else if (samples || trace->counters.count)
		PRINT_FACT(screen, "Samples", STYLE_PLAIN, "%s", format_count(samples).text);
	if (trace->samplers.count)
		PRINT_FACT(screen, "Memory", STYLE_PLAIN, "%s",
			   count_of(trace->totals.accesses, "sample", "samples").text);
	if (trace->totals.branches)
		PRINT_FACT(screen, "Branches", STYLE_PLAIN, "%s",
			   count_of(trace->totals.branches, "sample", "samples").text);
}

static void print_contents(const struct screen *screen, const struct trace *trace,
			   const struct selected_totals *selected)
{
	const struct trace_totals *totals = &trace->totals;

	PRINT_FACT(screen, "Events", STYLE_PLAIN, "%s", format_count(totals->events).text);
	if (is_worth_showing(trace, "functions", totals->calls) || trace->has_kernel_calls)
		PRINT_FACT(screen, "Calls", STYLE_PLAIN, "%s, of %s",
			   format_count(totals->calls).text,
			   count_of(trace->called_functions, "function", "functions").text);
	if (trace->has_kernel_calls || trace->decoded_kernel_calls)
		PRINT_FACT(screen, "In kernel", STYLE_PLAIN, "%s of those calls",
			   format_count(totals->kernel_calls + trace->decoded_kernel_calls).text);
	if (is_worth_showing(trace, "syscalls", totals->syscalls))
		PRINT_FACT(screen, "Syscalls", STYLE_PLAIN, "%s",
			   format_count(totals->syscalls).text);
	if (is_worth_showing(trace, "sched", totals->sched_changes))
		PRINT_FACT(screen, "Scheduling", STYLE_PLAIN, "%s of state",
			   count_of(totals->sched_changes, "change", "changes").text);
	if (totals->custom_events)
		PRINT_FACT(screen, "Custom", STYLE_PLAIN, "%s",
			   count_of(totals->custom_events, "event", "events").text);
	if (trace->truncated_marks)
		PRINT_FACT(screen, "Marks", STYLE_YELLOW, "%s; %s truncated",
			   format_count(totals->marks).text,
			   format_count(trace->truncated_marks).text);
	else if (totals->marks)
		PRINT_FACT(screen, "Marks", STYLE_PLAIN, "%s", format_count(totals->marks).text);
	print_samples(screen, trace);
	PRINT_FACT(screen, "Threads", STYLE_PLAIN, "%s, in %s",
		   format_count(info_thread_count(trace)).text,
		   count_of(info_process_count(trace), "process", "processes").text);
	if (selected->known)
		print_selected(screen, trace, selected);
}

static void print_captures(const struct screen *screen, const struct capture_totals *captures)
{
	if (captures->truncated || captures->unreadable)
		PRINT_FACT(screen, "Captures", STYLE_YELLOW, "%s truncated, %s unreadable",
			   format_count(captures->truncated).text,
			   format_count(captures->unreadable).text);
}

static void print_values(const struct screen *screen, const struct value_totals *values)
{
	const uint64_t *counts = values->by_state;
	uint64_t unread = value_totals_unread(values);
	uint64_t flawed = counts[VALUE_TRUNCATED] + counts[VALUE_UNREADABLE] + unread;

	if (value_totals_sum(values))
		PRINT_FACT(screen, "Values", flawed ? STYLE_YELLOW : STYLE_PLAIN,
			   "%s; %s truncated, %s unreadable, %s unread",
			   format_count(value_totals_sum(values)).text,
			   format_count(counts[VALUE_TRUNCATED]).text,
			   format_count(counts[VALUE_UNREADABLE]).text, format_count(unread).text);
}

static void print_flaws(const struct screen *screen, const struct trace *trace)
{
	const struct trace_totals *totals = &trace->totals;
	struct partial_functions partial = find_partial_functions(trace, WHOLE_TRACE, NULL);

	if (trace->damage)
		PRINT_FACT(screen, "Complete", STYLE_RED, "no: %s", trace->damage);
	else
		PRINT_FACT(screen, "Complete", STYLE_GREEN, "yes");
	if (totals->gaps) {
		AUTO_FREE char *loss = describe_loss(totals);

		PRINT_FACT(screen, "Lost", STYLE_RED, "%s", loss);
	} else {
		PRINT_FACT(screen, "Lost", STYLE_PLAIN, trace->damage ? "unknown" : "nothing");
	}
	if (totals->stalls)
		PRINT_FACT(screen, "Stalls", STYLE_YELLOW,
			   "%s, %s in all, not charged to the program",
			   format_count(totals->stalls).text,
			   format_duration(totals->stalled_ns).text);
	else
		PRINT_FACT(screen, "Stalls", STYLE_PLAIN, "none");
	if (partial.count)
		PRINT_FACT(screen, "Partial", STYLE_YELLOW, "%s %s",
			   count_of(partial.count, "function was", "functions were").text,
			   partial_cause(partial));
	VECTOR_FOR_EACH(remark, &trace->remarks)
		PRINT_FACT(screen, "Remark", STYLE_YELLOW, "%s", *remark);
}

// Takes over `table`.
static void print_list(const struct screen *screen, const char *title, struct table *table,
		       bool lists_all)
{
	size_t dropped = lists_all ? 0 : table_limit(table, SHORT_LIST_ROWS);

	if (table->order.count) {
		fputc('\n', screen->file);
		screen_line(screen, STYLE_BOLD, "%s", title);
		table_print(table, screen, "  ");
	}
	if (dropped)
		screen_line(screen, STYLE_DIM, "  (and %s more; --all lists them)",
			    format_count(dropped).text);
	table_deinit(table);
}

void info_print_text(const struct screen *screen, const struct trace *trace,
		     const struct selected_totals *selected, uint64_t origin_ns, bool lists_all)
{
	struct table table;

	print_origin(screen, trace);
	print_file(screen, trace);
	print_contents(screen, trace, selected);
	print_values(screen, &trace->values);
	print_captures(screen, &trace->captures);
	print_flaws(screen, trace);

	info_print_pt(screen, trace);
	info_pt_packets(&table, trace);
	print_list(screen, "Intel PT packets", &table, lists_all);
	info_print_tallies_text(screen, trace);
	info_counters(&table, trace);
	print_list(screen, "Samples by counter", &table, lists_all);
	info_samplers(&table, trace);
	print_list(screen, "Memory samples by route", &table, lists_all);
	info_modules(&table, trace);
	print_list(screen, "Functions by module", &table, lists_all);
	info_threads(&table, trace);
	print_list(screen, "Threads", &table, lists_all);
	info_gaps(&table, trace, origin_ns);
	print_list(screen, "Gaps", &table, lists_all);
	info_partial_functions(&table, trace, origin_ns);
	print_list(screen, trace->cut.flags ? "Partial functions" : "Switched off", &table,
		   lists_all);
	if (lists_all) {
		info_omissions(&table, trace);
		print_list(screen, "Not fully traced", &table, true);
	} else {
		info_omission_reasons(&table, trace);
		print_list(screen, "Not fully traced (--all lists each function)", &table, true);
	}
}
