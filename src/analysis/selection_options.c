#include "analysis/selection_options.h"

#include <inttypes.h>
#include <stdio.h>

static struct short_text number_text(int64_t number)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%" PRId64, number);
	return result;
}

void selection_visit_options(const struct selection *selection,
			     struct short_text (*time_text)(uint64_t ns),
			     selection_option_visitor *visit, void *context)
{
	struct time_window window = selection->window;

	if (window.from_ns)
		visit(context,
		      (struct selection_option){ "from", 0, time_text(window.from_ns).text });
	if (window.to_ns != UINT64_MAX)
		visit(context, (struct selection_option){ "to", 0, time_text(window.to_ns).text });
	VECTOR_FOR_EACH(tid, &selection->tids)
		visit(context, (struct selection_option){ "tid", 0, number_text(*tid).text });
	VECTOR_FOR_EACH(pattern, &selection->included)
		visit(context, (struct selection_option){ "function", 'F', *pattern, true });
	VECTOR_FOR_EACH(pattern, &selection->excluded)
		visit(context, (struct selection_option){ "exclude", 'N', *pattern, true });
	if (selection->max_depth)
		visit(context, (struct selection_option){ "depth", 'D',
							  number_text(selection->max_depth).text });
	if (selection->least_ns)
		visit(context, (struct selection_option){ "least-duration", 't',
							  time_text(selection->least_ns).text });
}
