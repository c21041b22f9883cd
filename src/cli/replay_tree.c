// A line is time, duration, thread, indentation and text. A trace may have a billion of them, so
// whatever repeats is formatted once, and lines are put together by copying.
#include "cli/replay_tree.h"

#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cli/replay_off_cpu.h"
#include "cli/wording.h"
#include "syscalls/call_result.h"
#include "syscalls/describe.h"
#include "trace/access_text.h"
#include "trace/event_values.h"
#include "trace/mark_text.h"

enum {
	INDENT_WIDTH = 2,
	// Indentation starts over at each multiple of this depth.
	INDENT_LEVELS = 40,
	DURATION_WIDTH = 12,
	CACHED_DURATIONS = 1 << 14,
	DECIMALS = 9,
	MARKS_SHOWN = 8,  // in one call, with -t
	FRAMES_SHOWN = 8, // of a sample
};

struct replay_tree {
	const struct screen *screen;
	const struct trace *trace;
	const struct selection *selection;
	struct buffer line;
	char **names;         // by function, made at first use
	char **thread_labels; // padded and coloured
	int time_width, thread_width;
	uint64_t origin_ns;
	uint64_t second; // which `second_text` shows
	char *second_text;
	struct short_text *durations; // by nanoseconds, made at first use
	struct map marks;  // with -t: how many each open call has made, by thread and depth
	bool line_is_open; // a system call's, which its time off the CPU may join
};

static void put_bytes(struct replay_tree *tree, const char *bytes, size_t size)
{
	if (tree->line.capacity - tree->line.size < size)
		buffer_reserve(&tree->line, size);
	memcpy(tree->line.bytes + tree->line.size, bytes, size);
	tree->line.size += size;
}

static void put(struct replay_tree *tree, const char *text)
{
	put_bytes(tree, text, strlen(text));
}

static void put_spaces(struct replay_tree *tree, size_t count)
{
	memset(buffer_reserve(&tree->line, count), ' ', count);
	tree->line.size += count;
}

// Hands over what has been put, so that the screen's own functions can go on from there.
static const struct screen *flush(struct replay_tree *tree)
{
	fwrite(tree->line.bytes, 1, tree->line.size, tree->screen->file);
	tree->line.size = 0;
	return tree->screen;
}

static void put_style(struct replay_tree *tree, enum style style)
{
	if (tree->screen->has_colour)
		put(tree, screen_style(tree->screen, style));
}

static void put_tag(struct replay_tree *tree, enum style style, const char *text)
{
	put_style(tree, style);
	put(tree, text);
	put_style(tree, STYLE_PLAIN);
}

static void put_time(struct replay_tree *tree, uint64_t time_ns)
{
	uint64_t shown_ns = tree->origin_ns + time_ns;
	uint32_t fraction = (uint32_t)(shown_ns % NS_PER_S);
	char digits[DECIMALS];

	if (!tree->second_text || shown_ns / NS_PER_S != tree->second) {
		tree->second = shown_ns / NS_PER_S;
		free(tree->second_text);
		tree->second_text =
			xasprintf("%*s.", tree->time_width - DECIMALS - 1,
				  format_second(tree->second, tree->selection->wall_clock).text);
	}
	for (int i = DECIMALS - 1; i >= 0; i--, fraction /= 10)
		digits[i] = (char)('0' + fraction % 10);
	put_style(tree, STYLE_DIM);
	put(tree, tree->second_text);
	put_bytes(tree, digits, sizeof(digits));
	put_style(tree, STYLE_PLAIN);
}

static void put_duration(struct replay_tree *tree, uint64_t ns)
{
	struct short_text uncached = { "" };
	struct short_text *duration = ns < CACHED_DURATIONS ? &tree->durations[ns] : &uncached;

	if (!duration->text[0])
		*duration = format_duration(ns);

	size_t length = strlen(duration->text);

	put_spaces(tree, length < DURATION_WIDTH ? DURATION_WIDTH - length : 1);
	if (ns >= NS_PER_MS)
		put_style(tree, ns >= NS_PER_S ? STYLE_RED : STYLE_YELLOW);
	put_bytes(tree, duration->text, length);
	if (ns >= NS_PER_MS)
		put_style(tree, STYLE_PLAIN);
}

static bool has_duration(const struct event *event)
{
	if (event->type == EVENT_EXIT || event->type == EVENT_LEAF)
		return event->how != EXIT_UNTIMED;
	return event->type == EVENT_STALL || event->type == EVENT_SYSCALL ||
	       event->type == EVENT_OFF_CPU;
}

static void put_margin(struct replay_tree *tree, const struct event *event)
{
	uint32_t depth = event->depth + event->in_syscall;
	uint32_t levels = depth % INDENT_LEVELS;

	put_time(tree, event->time_ns);
	if (has_duration(event))
		put_duration(tree, event->duration_ns);
	else
		put_spaces(tree, DURATION_WIDTH);
	put(tree, tree->thread_labels[event->thread]);
	if (depth > levels)
		screen_printf(flush(tree), STYLE_DIM, "[+%" PRIu32 "] ", depth - levels);
	put_spaces(tree, (size_t)levels * INDENT_WIDTH);
}

static const char *name_of(struct replay_tree *tree, uint32_t function)
{
	if (!tree->names[function])
		tree->names[function] = text_printable(tree->trace->functions.items[function].name);
	return tree->names[function];
}

static void put_name(struct replay_tree *tree, uint32_t function)
{
	put(tree, name_of(tree, function));
}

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

static struct short_text signal_text(int32_t number)
{
	struct short_text result;
	const char *name = sigabbrev_np(number);

	if (name)
		snprintf(result.text, sizeof(result.text), "SIG%s", name);
	else
		snprintf(result.text, sizeof(result.text), "signal %" PRId32, number);
	return result;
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
			      signal_text(change->signal).text);
	else if (change->signal)
		screen_printf(flush(tree), style, "--- killed by %s ---",
			      signal_text(change->signal).text);
	else if (change->status < 0)
		screen_printf(flush(tree), style, "--- exited ---");
	else
		screen_printf(flush(tree), style, "--- exited with %" PRId32 " ---",
			      change->status);
}

// A stall is of interest on the scale, and within the calls, that were asked for.
static bool is_shown(const struct selection *selection, const struct event *event)
{
	return event->type != EVENT_STALL || (event->duration_ns >= selection->least_ns &&
					      (event->depth || !selection->included.count));
}

static void end_line(struct replay_tree *tree)
{
	put(tree, "\n");
	flush(tree);
	tree->line_is_open = false;
}

static void print_line(struct replay_tree *tree, const struct event *event)
{
	if (event->type != EVENT_OFF_CPU || !event_off_cpu(event)->in_syscall) {
		if (tree->line_is_open)
			end_line(tree);
		put_margin(tree, event);
	}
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
		tree->line_is_open = true;
		return;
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
	end_line(tree);
}

static char *thread_label(const struct trace_thread *thread)
{
	AUTO_FREE char *name = text_printable(thread->name ? thread->name : "");

	return thread_is_interrupt(thread) ? TAKE(name)
					   : xasprintf("%s/%" PRId32, name, thread->tid);
}

static void label_threads(struct replay_tree *tree)
{
	static const enum style styles[] = { STYLE_GREEN, STYLE_CYAN, STYLE_MAGENTA, STYLE_YELLOW,
					     STYLE_BLUE };
	const struct trace *trace = tree->trace;

	tree->thread_width = (int)strlen("THREAD");
	for (size_t i = 0; i < trace->threads.count; i++) {
		tree->thread_labels[i] = thread_label(&trace->threads.items[i]);

		int width = text_width(tree->thread_labels[i]);

		if (width > tree->thread_width &&
		    selection_has_thread(tree->selection, &trace->threads.items[i]))
			tree->thread_width = width < WIDEST_COLUMN ? width : WIDEST_COLUMN;
	}
	for (size_t i = 0; i < trace->threads.count; i++) {
		AUTO_FREE char *label = tree->thread_labels[i];
		int padding = tree->thread_width - text_width(label);

		tree->thread_labels[i] = xasprintf(
			"  %s%s%s%*s  ",
			screen_style(tree->screen, styles[i % ARRAY_LENGTH(styles)]), label,
			screen_style(tree->screen, STYLE_PLAIN), padding > 0 ? padding : 0, "");
	}
}

static void replay_tree_init(struct replay_tree *tree, const struct screen *screen,
			     const struct trace *trace, const struct selection *selection)
{
	*tree = (struct replay_tree){
		.screen = screen,
		.trace = trace,
		.selection = selection,
		.names = xcalloc(trace->functions.count + 1, sizeof(char *)),
		.thread_labels = xcalloc(trace->threads.count + 1, sizeof(char *)),
		.durations = xcalloc(CACHED_DURATIONS, sizeof(struct short_text)),
		.origin_ns = selection_time_origin(selection, trace),
	};
	tree->time_width = text_width(
		format_moment(tree->origin_ns + trace->duration_ns, selection->wall_clock).text);
	label_threads(tree);
}

static void replay_tree_deinit(struct replay_tree *tree)
{
	for (size_t i = 0; i < tree->trace->functions.count; i++)
		free(tree->names[i]);
	for (size_t i = 0; i < tree->trace->threads.count; i++)
		free(tree->thread_labels[i]);
	free((void *)tree->names);
	free((void *)tree->thread_labels);
	free(tree->second_text);
	free(tree->durations);
	map_deinit(&tree->marks);
	buffer_deinit(&tree->line);
}

static uint64_t marks_key(uint32_t thread, uint32_t depth)
{
	return (uint64_t)thread << 32 | depth;
}

// The marks of short calls that were not recorded pass for those of the long one around them.
static bool folds_mark(struct replay_tree *tree, const struct event *event)
{
	if (event->type == EVENT_ENTER && tree->marks.count)
		map_remove(&tree->marks, marks_key(event->thread, event->depth + 1));
	if (event->type != EVENT_MARK || !tree->selection->least_ns)
		return false;
	uint64_t before = (*map_insert(&tree->marks, marks_key(event->thread, event->depth)))++;

	if (before == MARKS_SHOWN) {
		if (tree->line_is_open)
			end_line(tree);
		put_margin(tree, event);
		screen_printf(flush(tree), STYLE_DIM, "--- -t leaves out further marks here ---");
		end_line(tree);
	}
	return before >= MARKS_SHOWN;
}

void replay_tree_print(const struct screen *screen, const struct trace *trace,
		       const struct selection *selection, struct event_stream *stream)
{
	CLEANUP(replay_tree_deinit) struct replay_tree tree;
	const struct event *events;

	replay_tree_init(&tree, screen, trace, selection);
	screen_line(screen, STYLE_BOLD, "%*s%*s  %-*s  FUNCTION", tree.time_width, "TIME",
		    DURATION_WIDTH, "DURATION", tree.thread_width, "THREAD");
	for (size_t count; !screen->errnum && (count = stream->next(stream, &events));)
		for (size_t i = 0; i < count; i++)
			if (is_shown(selection, &events[i]) && !folds_mark(&tree, &events[i]))
				print_line(&tree, &events[i]);
	if (tree.line_is_open)
		end_line(&tree);
}
