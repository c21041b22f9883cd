#include "cut/remarks.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "cut/redact_text.h"

// Both take over `text`.
static void remark(const struct catalog_copy *catalog, char *text)
{
	trace_writer_add_remark(catalog->writer, text);
	free(text);
}

static void put_made(struct buffer *line, char *text)
{
	buffer_put_text(line, text);
	free(text);
}

// Exactly, and as it could be typed.
static void put_time(struct buffer *line, const char *option, uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	for (; unit + 1 < ARRAY_LENGTH(units) && ns % 1000 == 0; unit++)
		ns /= 1000;
	put_made(line, xasprintf(" %s %" PRIu64 "%s", option, ns, units[unit]));
}

static void put_pattern(struct buffer *line, const char *option, const char *pattern, bool redacts)
{
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };

	buffer_put_text(line, option);
	buffer_put_shell_word(line, redacts ? redact_name(&texts, pattern) : pattern);
}

static char *describe_choice(const struct selection *selection, bool redacts)
{
	struct buffer line = { 0 };

	buffer_put_text(&line, "this is a cut, made by: weft cut");
	if (selection->window.from_ns)
		put_time(&line, "--from", selection->window.from_ns);
	if (selection->window.to_ns != UINT64_MAX)
		put_time(&line, "--to", selection->window.to_ns);
	VECTOR_FOR_EACH(tid, &selection->tids)
		put_made(&line, xasprintf(" --tid %" PRId32, *tid));
	VECTOR_FOR_EACH(pattern, &selection->included)
		put_pattern(&line, " -F ", *pattern, redacts);
	VECTOR_FOR_EACH(pattern, &selection->excluded)
		put_pattern(&line, " -N ", *pattern, redacts);
	if (selection->max_depth)
		put_made(&line, xasprintf(" -D %" PRIu32, selection->max_depth));
	if (selection->least_ns)
		put_time(&line, "-t", selection->least_ns);
	buffer_put_string(&line, redacts ? " --redact" : "");
	return (char *)line.bytes;
}

void remark_on_choice(const struct catalog_copy *catalog, const struct selection *selection)
{
	const struct trace *trace = catalog->trace;

	// They may quote anything.
	if (!catalog->redacts)
		VECTOR_FOR_EACH(text, &trace->remarks)
			trace_writer_add_remark(catalog->writer, *text);
	remark(catalog, describe_choice(selection, catalog->redacts));
	if (!catalog->redacts)
		return;
	trace_writer_add_remark(catalog->writer,
				"it is redacted: captured data, values, paths and kernel addresses "
				"are left out");
	if (trace->remarks.count)
		remark(catalog, xasprintf("remarks of its source that were redacted: %zu",
					  trace->remarks.count));
}

void remark_on_lacks(const struct catalog_copy *catalog, const struct trace_cut *cut, uint64_t gaps)
{
	uint64_t all_gaps = catalog->trace->totals.gaps;

	if (cut->flags & CUT_HIDES_CALLEES)
		trace_writer_add_remark(
			catalog->writer,
			"the time of the callees that were left out counts as their "
			"callers' self time");
	if (cut->source_damage)
		remark(catalog, xasprintf("its source was damaged: %s", cut->source_damage));
	if (all_gaps > gaps)
		remark(catalog, xasprintf("gaps of its source that lie outside the cut: %s",
					  format_count(all_gaps - gaps).text));
}
