#include "cut/remarks.h"

#include <inttypes.h>

#include "analysis/selection_options.h"
#include "base/memory.h"
#include "base/units.h"
#include "cut/redact_text.h"

// Takes over `text`.
static void remark(const struct catalog_copy *catalog, char *text)
{
	trace_writer_add_remark(catalog->writer, text);
	free(text);
}

// Exactly, and as it could be typed.
static struct short_text time_text(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct short_text result;
	size_t unit = 0;

	for (; unit + 1 < ARRAY_LENGTH(units) && ns % 1000 == 0; unit++)
		ns /= 1000;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", ns, units[unit]);
	return result;
}

struct command_line {
	struct buffer text;
	bool redacts;
};

static void put_option(void *context, struct selection_option option)
{
	struct command_line *line = context;
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };
	AUTO_FREE char *flag = option.letter ? xasprintf(" -%c ", option.letter)
					     : xasprintf(" --%s ", option.name);
	bool is_hidden = line->redacts && option.is_pattern;

	buffer_put_text(&line->text, flag);
	buffer_put_shell_word(&line->text,
			      is_hidden ? redact_name(&texts, option.value) : option.value);
}

static char *describe_choice(const struct selection *selection, bool redacts)
{
	struct command_line line = { .redacts = redacts };

	buffer_put_text(&line.text, "this is a cut, made by: weft cut");
	selection_visit_options(selection, time_text, put_option, &line);
	buffer_put_string(&line.text, redacts ? " --redact" : "");
	return (char *)line.text.bytes;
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
