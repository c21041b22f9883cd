#include "record/summary.h"

#include "base/units.h"

// Returns whether all matched.
static bool report_patterns(const struct recording_options *options,
			    const struct function_source *source)
{
	bool all = true;

	for (size_t i = 0; i < options->functions.choice.included.count; i++) {
		if (function_source_matched(source, i))
			continue;
		notice("-F '%s' matched no function; `weft list` shows their names, and those of a "
		       "library need @MODULE",
		       options->patterns[i]);
		all = false;
	}
	return all;
}

static void report_coverage(const uint64_t *functions)
{
	if (!functions[TRACING_FULL] && !functions[TRACING_ENTRY_ONLY])
		notice("no function was traced: build the program with "
		       "`clang -fxray-instrument -fxray-instruction-threshold=1`");
	else if (functions[TRACING_ENTRY_ONLY] || functions[TRACING_SKIPPED])
		notice("%s functions traced, %s at entry only, %s skipped; `weft info` says why",
		       format_count(functions[TRACING_FULL]).text,
		       format_count(functions[TRACING_ENTRY_ONLY]).text,
		       format_count(functions[TRACING_SKIPPED]).text);
}

void summarize(const struct recording_options *options, const struct function_source *source,
	       uint64_t file_size)
{
	const struct function_totals *totals = function_source_totals(source);

	if (report_patterns(options, source) || totals->functions[TRACING_FULL])
		report_coverage(totals->functions);
	if (totals->gaps)
		notice("the trace has %s gap%s and lost %s counted events; the first: %s",
		       format_count(totals->gaps).text, totals->gaps == 1 ? "" : "s",
		       format_count(totals->lost).text, totals->first_gap);
	if (isatty(STDERR_FILENO))
		notice("wrote %s calls to %s (%s)", format_count(totals->calls).text,
		       options->output, format_size(file_size).text);
}
