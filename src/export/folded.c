// Folded stacks, as flame graph tools read them: "outer;inner SELF_NS" on each line. For
// samples, the number is the sum of their periods.
#include <string.h>

#include "base/text.h"
#include "export/job.h"
#include "export/labels.h"
#include "export/stacks.h"

struct folded {
	struct sink *sink;
	const struct stack_frames *frames;
	struct labels names;
};

// The format has no quoting, so a name must not hold its separators.
static char *frame_name(const char *name)
{
	char *safe = text_printable(name);

	for (char *found = strchr(safe, ';'); found; found = strchr(found, ';'))
		*found = ':';
	return safe;
}

static void put_stack(void *context, const struct stack_sums *stack)
{
	struct folded *folded = context;

	if (!stack->self_ns)
		return;
	for (size_t i = folded->names.list.count; i < stack_frames_count(folded->frames); i++)
		labels_add(&folded->names, frame_name(stack_frames_at(folded->frames, i)->name));
	for (size_t i = stack->depth; i--;) {
		sink_label(folded->sink, &folded->names, stack->functions[i]);
		sink_bytes(folded->sink, i ? ";" : " ", 1);
	}
	sink_decimal(folded->sink, stack->self_ns);
	sink_text(folded->sink, "\n");
}

void export_folded(struct export_job *job)
{
	CLEANUP(stack_frames_deinit) struct stack_frames frames = { job->trace };
	struct folded folded = { &job->sink, &frames };

	if (job->options.of_samples)
		sample_stacks_visit(job, put_stack, &folded);
	else
		free(stacks_visit(job, &frames, put_stack, &folded));
	labels_deinit(&folded.names);
}
