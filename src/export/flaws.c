#include "export/flaws.h"

#include "analysis/partial.h"
#include "base/memory.h"
#include "base/units.h"

void flaws_add(struct text_set *remarks, char *remark)
{
	if (remark)
		text_set_add(remarks, remark);
	free(remark);
}

void flaws_describe(const struct trace *trace, struct time_window window, struct text_set *remarks)
{
	struct partial_functions partial = find_partial_functions(trace, window, NULL);

	if (partial.count)
		flaws_add(remarks, xasprintf("functions %s: %s", partial_cause(partial),
					     format_count(partial.count).text));
	if (trace->damage)
		flaws_add(remarks, xasprintf("the trace is incomplete: %s", trace->damage));
	if (trace->cut.flags & CUT_HIDES_CALLEES)
		text_set_add(remarks, "the trace is a cut without some callees, whose time counts "
				      "as their callers' own");
	if (trace->totals.gaps)
		flaws_add(remarks, xasprintf("gaps in the trace: %s; events lost: %s%s",
					     format_count(trace->totals.gaps).text,
					     trace->totals.unmeasured_gaps ? "at least " : "",
					     format_count(trace->totals.lost).text));
}
