// A flame graph of the same stacks as `folded` has.
#include "base/memory.h"
#include "base/units.h"
#include "export/flaws.h"
#include "export/stacks.h"
#include "export/svg/drawing.h"

enum {
	MOST_HELD_FRAMES = 2 * STACKS_MAX_NODES,
	MOST_DRAWN_FRAMES = 20000,
	FRAMES_PER_PIXEL = 10, // zooming in shows these
};

struct svg {
	struct export_job *job;
	struct stack_frames frames;
	struct text_set labels; // functions of one name and kind share a label
	VECTOR(uint32_t) label_of_frame;
	VECTOR(uint32_t) stack;
	struct flame flame;
	uint64_t count;   // of calls or samples
	uint32_t counter; // of the samples
	struct text_set remarks;
};

static void svg_deinit(struct svg *svg)
{
	stack_frames_deinit(&svg->frames);
	text_set_deinit(&svg->labels);
	VECTOR_DEINIT(&svg->label_of_frame);
	VECTOR_DEINIT(&svg->stack);
	flame_deinit(&svg->flame);
	text_set_deinit(&svg->remarks);
}

static enum frame_kind kind_of(const struct trace *trace, size_t frame)
{
	if (frame < trace->functions.count)
		return trace_function_is_kernel(trace, (uint32_t)frame) ? FRAME_KERNEL : FRAME_USER;
	return frame < trace->functions.count + PLACEHOLDERS ? FRAME_PLACEHOLDER : FRAME_SYSCALL;
}

static void add_stack(void *context, const struct stack_sums *stack)
{
	struct svg *svg = context;

	for (size_t i = svg->label_of_frame.count; i < stack_frames_count(&svg->frames); i++) {
		AUTO_FREE char *label = xasprintf("%s%c", stack_frames_at(&svg->frames, i)->name,
						  kind_of(svg->job->trace, i));

		VECTOR_PUSH(&svg->label_of_frame, text_set_add(&svg->labels, label));
	}
	svg->stack.count = 0;
	for (size_t i = stack->depth; i--;)
		VECTOR_PUSH(&svg->stack, svg->label_of_frame.items[stack->functions[i]]);
	flame_add(&svg->flame, svg->stack.items, stack->depth, stack->self_ns, 0);
	svg->count += stack->calls;
	svg->counter = stack->counter;
}

static const char *unit_of(const struct svg *svg)
{
	const struct trace *trace = svg->job->trace;

	if (!svg->job->options.of_samples || !svg->count)
		return clock_counts_instructions(&trace->header) ? "instructions" : NULL;

	const struct trace_counter *counter = &trace->counters.items[svg->counter];

	return counter->counts_time ? NULL : counter->name;
}

static char *summarize(const struct svg *svg, const struct drawing *drawing)
{
	const struct export_job *job = svg->job;
	uint64_t total = svg->flame.frames.items[0].total;
	AUTO_FREE char *amount = drawing_amount(drawing, total);
	struct selection filters = job->selection;

	filters.counter_from_one = 0;

	const char *part = selection_narrows(&filters) ? " in the chosen part of the trace" : "";

	if (!total)
		return xasprintf("Nothing to draw: there are no %s%s",
				 job->options.of_samples ? "samples" : "timed calls", part);
	return xasprintf("%s, summed over threads, from %s %s%s%s", amount,
			 format_count(svg->count).text, job->options.of_samples ? "sample" : "call",
			 svg->count == 1 ? "" : "s", part);
}

static char *describe_dropped(const struct drawing *drawing)
{
	const struct flame *flame = drawing->flame;
	AUTO_FREE char *uncertainty = drawing_amount(drawing, flame->uncertainty);

	if (flame->uncertainty)
		return xasprintf(
			"frames too narrow to draw: about %s; with so many stacks, a frame "
			"may lack up to %s, which stays in its caller",
			format_count(flame->dropped).text, uncertainty);
	if (flame->dropped)
		return xasprintf("frames too narrow to draw: %s; they count in their callers",
				 format_count(flame->dropped).text);
	return NULL;
}

void export_svg(struct export_job *job)
{
	CLEANUP(svg_deinit) struct svg svg = { .job = job, .frames.trace = job->trace };
	const char *command = job->trace->header.command;

	flame_init(&svg.flame, MOST_HELD_FRAMES);
	if (job->options.of_samples)
		sample_stacks_visit(job, add_stack, &svg);
	else
		flaws_add(&svg.remarks, stacks_visit(job, &svg.frames, add_stack, &svg));
	flame_lay_out(&svg.flame,
		      svg.flame.frames.items[0].total / DRAWING_WIDTH / FRAMES_PER_PIXEL,
		      MOST_DRAWN_FRAMES, svg.labels.texts.items);

	struct drawing drawing = {
		.flame = &svg.flame,
		.labels = &svg.labels,
		.unit = unit_of(&svg),
		.title = command && *command ? command : job->trace->path,
		.remarks = &svg.remarks,
	};
	AUTO_FREE char *summary = summarize(&svg, &drawing);

	drawing.summary = summary;
	flaws_describe(job->trace, job->selection.window, &svg.remarks);
	flaws_add(&svg.remarks, describe_dropped(&drawing));
	drawing_write(&drawing, &job->sink);
}
