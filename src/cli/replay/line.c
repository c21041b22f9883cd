#include "cli/replay/line.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "cli/replay/off_cpu.h"
#include "cli/wording.h"
#include "syscalls/call_result.h"
#include "syscalls/describe.h"
#include "trace/access_text.h"
#include "trace/event_values.h"
#include "trace/mark_text.h"

enum {
	FRAMES_SHOWN = 8, // of a sample
};

static void put_arguments(struct replay_tree *tree, const struct event *event)
{
	const struct signature *signature = tree->trace->functions.items[event->function].signature;

	if (!shows_arguments(signature, event))
		return;
	struct value_reader reader = values_open(event_values(event));

	put(tree, "(");
	for (uint32_t i = FIRST_ARGUMENT_FIELD; i < signature->count; i++) {
		AUTO_FREE char *name = text_printable(signature->fields[i].name);

		if (i > FIRST_ARGUMENT_FIELD)
			put(tree, ", ");
		put(tree, name);
		put(tree, ": ");
		value_put_text(&tree->line, &signature->fields[i], values_read(&reader, i));
	}
	put(tree, ")");
}

// The other endings say by themselves that there was no result to see.
static void put_result(struct replay_tree *tree, const struct event *event)
{
	const struct signature *signature = tree->trace->functions.items[event->function].signature;

	if (!signature || signature->fields[RESULT_FIELD].kind == VALUE_VOID ||
	    (event->how != EXIT_RETURN && event->how != EXIT_TAIL))
		return;
	put(tree, " = ");
	call_result_put_text(&tree->line, &signature->fields[RESULT_FIELD],
			     values_result(event_values(event)));
}

static void put_beginning(struct replay_tree *tree, const struct event *event)
{
	uint64_t from_ns = larger(tree->selection->window.from_ns, tree->trace->beginning_ns);

	// A probed call shows as the kernel's by lying under its system call.
	if (!event->in_kernel && trace_function_is_kernel(tree->trace, event->function))
		put_tag(tree, STYLE_DIM, "  [kernel]");
	if (event->in_progress)
		screen_printf(flush(tree), STYLE_CYAN, "  [already in progress]");
	else if (event->resumed)
		screen_printf(flush(tree), STYLE_CYAN, "  [%s]",
			      event->time_ns == from_ns ? "already running" : "resumed");
}

static void put_ending(struct replay_tree *tree, const struct event *event)
{
	static const char *const endings[] = {
		[EXIT_TAIL] = "  [tail call]",        [EXIT_UNWOUND] = "  [unwound]",
		[EXIT_SWITCHED] = "  [switched out]", [EXIT_UNTIMED] = "  [entry only]",
		[EXIT_UNFINISHED] = "  [unfinished]",
	};

	if (event->how != EXIT_RETURN)
		put_tag(tree, event->how == EXIT_TAIL ? STYLE_DIM : STYLE_CYAN,
			endings[event->how]);
	if (event->earlier_ns && event->how != EXIT_SWITCHED)
		screen_printf(flush(tree), STYLE_CYAN, "  [%s%s in all]",
			      event->in_progress ? "at least " : "",
			      format_duration(event->earlier_ns + event->duration_ns).text);
	else if (event->in_progress && event->type == EVENT_EXIT)
		screen_printf(flush(tree), STYLE_CYAN, "  [start unknown]");
}

static void put_syscall(struct replay_tree *tree, const struct event *event)
{
	const struct syscall *call = event->syscall;

	put_style(tree, syscall_failed(call) ? STYLE_RED : STYLE_GREEN);
	syscall_put_call(&tree->line, call);
	put(tree, " = ");
	syscall_put_result(&tree->line, call);
	put_style(tree, STYLE_PLAIN);
	if (event->resumed || call->flags & SYSCALL_BEGAN_EARLIER)
		screen_printf(flush(tree), STYLE_CYAN, "  [already running]");
	if (event->whole_ns > event->duration_ns)
		screen_printf(flush(tree), STYLE_CYAN, "  [%s in all]",
			      format_duration(event->whole_ns).text);
}

static void put_off_cpu(struct replay_tree *tree, const struct off_cpu *sum)
{
	screen_printf(flush(tree), STYLE_BLUE, sum->in_syscall ? "  [" : "--- ");
	replay_print_off_cpu(tree->screen, tree->trace, sum);
	screen_printf(tree->screen, STYLE_BLUE, sum->in_syscall ? "]" : " ---");
}

static void put_gap(struct replay_tree *tree, const struct gap *gap)
{
	const char *reason = gap->reason ? gap->reason : "no reason was recorded";

	if (gap->lost == LOST_UNKNOWN)
		screen_printf(flush(tree), STYLE_RED, "--- gap of unknown size: %s ---", reason);
	else
		screen_printf(flush(tree), STYLE_RED, "--- gap, %s lost: %s ---",
			      count_of(gap->lost, "event", "events").text, reason);
}

static void put_sample(struct replay_tree *tree, const struct sample *sample)
{
	uint32_t first = sample->hidden_frames;
	uint32_t end = (uint32_t)smaller(sample->frame_count, first + FRAMES_SHOWN);

	screen_printf(flush(tree), STYLE_MAGENTA,
		      "--- sample of %s:", tree->trace->counters.items[sample->counter].name);
	if (first)
		put_tag(tree, STYLE_DIM, " [filtered]");
	for (uint32_t i = first; i < end; i++) {
		put(tree, i ? " < " : " ");
		put_name(tree, sample->frames[i].function);
		if (trace_function_is_kernel(tree->trace, sample->frames[i].function))
			put_tag(tree, STYLE_DIM, " [kernel]");
	}
	if (end < sample->frame_count)
		screen_printf(flush(tree), STYLE_DIM, " < [%" PRIu32 " more]",
			      sample->frame_count - end);
	if (sample->truncated)
		put_tag(tree, STYLE_DIM, " < [truncated]");
	put_tag(tree, STYLE_MAGENTA, " ---");
}

static void put_access(struct replay_tree *tree, const struct memory_access *access)
{
	const struct trace *trace = tree->trace;

	put_style(tree, STYLE_MAGENTA);
	put(tree, "--- ");
	access_put_text(&tree->line, access, trace_object_of(trace, access->object),
			trace_field_of(trace, access->field),
			name_of(tree, trace->sites.items[access->site].function));
	put(tree, " ---");
	put_style(tree, STYLE_PLAIN);
}

static void put_process_change(struct replay_tree *tree, const struct process_change *change)
{
	const enum style style = STYLE_MAGENTA;

	if (change->what == PROCESS_FORK)
		screen_printf(flush(tree), style, "--- forked from %" PRId32 " ---",
			      change->parent_pid);
	else if (change->what == PROCESS_EXEC)
		screen_printf(flush(tree), style, "--- exec %s ---",
			      change->path ? change->path : "?");
	else if (change->what == PROCESS_SIGNAL)
		screen_printf(flush(tree), style, "--- received %s ---",
			      format_signal(change->signal).text);
	else if (change->signal)
		screen_printf(flush(tree), style, "--- killed by %s ---",
			      format_signal(change->signal).text);
	else if (change->status < 0)
		screen_printf(flush(tree), style, "--- exited ---");
	else
		screen_printf(flush(tree), style, "--- exited with %" PRId32 " ---",
			      change->status);
}

void replay_put_event(struct replay_tree *tree, const struct event *event)
{
	switch (event->type) {
	case EVENT_ENTER:
		put_name(tree, event->function);
		put_arguments(tree, event);
		put(tree, " {");
		put_beginning(tree, event);
		break;
	case EVENT_LEAF:
		put_name(tree, event->function);
		put_arguments(tree, event);
		put_result(tree, event);
		put_beginning(tree, event);
		put_ending(tree, event);
		break;
	case EVENT_EXIT:
		put(tree, "} ");
		put_style(tree, STYLE_DIM);
		put_name(tree, event->function);
		put_style(tree, STYLE_PLAIN);
		put_result(tree, event);
		put_ending(tree, event);
		break;
	case EVENT_STALL:
		screen_printf(flush(tree), STYLE_YELLOW, "--- stall: waited for weft ---");
		break;
	case EVENT_GAP:
		put_gap(tree, event->gap);
		break;
	case EVENT_PROCESS:
		put_process_change(tree, event->process);
		break;
	case EVENT_SYSCALL:
		put_syscall(tree, event);
		break;
	case EVENT_CUSTOM:
		put_style(tree, STYLE_MAGENTA);
		custom_event_put(&tree->line, event->custom);
		put_style(tree, STYLE_PLAIN);
		break;
	case EVENT_MARK:
		put_style(tree, STYLE_MAGENTA);
		put(tree, "--- mark ");
		mark_put_text(&tree->line, event->mark);
		put(tree, " ---");
		put_style(tree, STYLE_PLAIN);
		break;
	case EVENT_SAMPLE:
		put_sample(tree, event->sample);
		break;
	case EVENT_MEMORY:
	case EVENT_BRANCH:
		put_access(tree, event->memory);
		break;
	case EVENT_OFF_CPU:
		put_off_cpu(tree, event_off_cpu(event));
		break;
	default:
		break;
	}
}
