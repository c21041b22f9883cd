#include "cli/record/summary.h"

#include "base/memory.h"
#include "cli/wording.h"

static void print_coverage(const struct function_totals *totals, const char *explainer)
{
	const uint64_t *functions = totals->functions;

	if (totals->all_excluded && !totals->has_unmatched)
		notice("-N left no function to trace; exclude fewer, or choose others with -F");
	else if (functions[TRACING_FULL] + functions[TRACING_ENTRY_ONLY] == 0 &&
		 !totals->has_unmatched)
		notice("no function could be traced; `weft %s` says why", explainer);
	else if (functions[TRACING_ENTRY_ONLY] || functions[TRACING_SKIPPED])
		notice("%s traced, %s at entry only, %s skipped; `weft %s` says why",
		       count_of(functions[TRACING_FULL], "function", "functions").text,
		       format_count(functions[TRACING_ENTRY_ONLY]).text,
		       format_count(functions[TRACING_SKIPPED]).text, explainer);
}

static char *join_reasons(const struct gap_totals *totals)
{
	char *text = xstrdup("");

	for (size_t i = 0; i <= GAP_REASONS_KEPT; i++) {
		const char *reason = i < GAP_REASONS_KEPT       ? totals->reasons[i]
				     : totals->has_more_reasons ? "and more"
								: NULL;

		if (!reason)
			break;
		AUTO_FREE char *before = text;

		text = xasprintf("%s%s%s", before, i ? "; " : "", reason);
	}
	return text;
}

static void print_gaps(const struct gap_totals *totals, const char *subject)
{
	struct counted gaps = count_of(totals->gaps, "gap", "gaps");
	AUTO_FREE char *reasons = join_reasons(totals);

	if (totals->lost)
		notice("%s has %s, and lost %s: %s", subject, gaps.text,
		       count_of(totals->lost, "event", "events").text, reasons);
	else if (totals->gaps)
		notice("%s has %s: %s", subject, gaps.text, reasons);
}

static void print_written(const struct recording_result *result, const char *output)
{
	uint64_t calls = result->functions.calls + result->probes.calls + result->pt_calls;
	struct counted counts[3] = { { "the scheduling" } };
	size_t count = 0;

	if (result->sources & (SOURCE_FUNCTIONS | SOURCE_KERNEL | SOURCE_PT))
		counts[count++] = count_of(calls, "call", "calls");
	if (result->sources & SOURCE_SYSCALLS)
		counts[count++] = count_of(result->syscalls, "system call", "system calls");
	if (result->sources & SOURCE_MEMORY)
		counts[count++] = count_of(result->accesses, "access", "accesses");
	notice("wrote %s%s%s%s%s to %s (%s)", counts[0].text,
	       count == 3   ? ", "
	       : count == 2 ? " and "
			    : "",
	       counts[1].text, count == 3 ? " and " : "", counts[2].text, output,
	       format_size(result->file_size).text);
}

static void print_probe_coverage(const uint64_t *functions, const char *explainer)
{
	if (functions[TRACING_SKIPPED])
		notice("%s probed, %s refused; `weft %s` says why",
		       count_of(functions[TRACING_FULL] + functions[TRACING_ENTRY_ONLY],
				"kernel function", "kernel functions")
			       .text,
		       format_count(functions[TRACING_SKIPPED]).text,
		       strcmp(explainer, "list") == 0 ? "list --kernel" : explainer);
}

static void print_lacks(const struct recording_result *result, const char *explainer,
			const char *subject)
{
	VECTOR_FOR_EACH(text, &result->functions.notices)
		notice("%s", *text);
	if (result->sources & SOURCE_FUNCTIONS)
		print_coverage(&result->functions, explainer);
	if (result->functions.dropped)
		notice("--budget dropped %s, whose counts are partial",
		       count_of(result->functions.dropped, "function", "functions").text);
	print_probe_coverage(result->probes.functions, explainer);
	print_gaps(&result->gaps, subject);
}

void print_ring_summary(const struct recording_result *result, const char *output)
{
	print_lacks(result, "info", "the recording");
	if (isatty(STDERR_FILENO))
		notice("wrote the ring's last contents to %s (%s)", output,
		       format_size(result->file_size).text);
}

void print_record_summary(const struct recording_result *result, const char *output)
{
	print_lacks(result, output ? "info" : "list", "the trace");
	if (output && isatty(STDERR_FILENO))
		print_written(result, output);
}
