#include "cli/replay/tree.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "cli/replay/line.h"
#include "cli/wording.h"

enum {
	INDENT_WIDTH = 2,
	// Indentation starts over at each multiple of this depth.
	INDENT_LEVELS = 40,
	DURATION_WIDTH = 12,
	CACHED_DURATIONS = 1 << 14,
	DECIMALS = 9,
	MARKS_SHOWN = 8, // in one call, with -t
};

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
	replay_put_event(tree, event);
	tree->line_is_open = event->type == EVENT_SYSCALL;
	if (!tree->line_is_open)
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
