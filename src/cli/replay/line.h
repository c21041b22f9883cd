// A line is time, duration, thread, indentation and text. A trace may have a billion of them, so
// whatever repeats is formatted once, and lines are put together by copying.
#pragma once

#include <string.h>

#include "analysis/selection.h"
#include "base/buffer.h"
#include "base/map.h"
#include "base/text.h"
#include "cli/screen.h"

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

static inline void put_bytes(struct replay_tree *tree, const char *bytes, size_t size)
{
	if (tree->line.capacity - tree->line.size < size)
		buffer_reserve(&tree->line, size);
	memcpy(tree->line.bytes + tree->line.size, bytes, size);
	tree->line.size += size;
}

static inline void put(struct replay_tree *tree, const char *text)
{
	put_bytes(tree, text, strlen(text));
}

static inline void put_spaces(struct replay_tree *tree, size_t count)
{
	memset(buffer_reserve(&tree->line, count), ' ', count);
	tree->line.size += count;
}

// Hands over what has been put, so that the screen's own functions can go on from there.
static inline const struct screen *flush(struct replay_tree *tree)
{
	fwrite(tree->line.bytes, 1, tree->line.size, tree->screen->file);
	tree->line.size = 0;
	return tree->screen;
}

static inline void put_style(struct replay_tree *tree, enum style style)
{
	if (tree->screen->has_colour)
		put(tree, screen_style(tree->screen, style));
}

static inline void put_tag(struct replay_tree *tree, enum style style, const char *text)
{
	put_style(tree, style);
	put(tree, text);
	put_style(tree, STYLE_PLAIN);
}

static inline const char *name_of(struct replay_tree *tree, uint32_t function)
{
	if (!tree->names[function])
		tree->names[function] = text_printable(tree->trace->functions.items[function].name);
	return tree->names[function];
}

static inline void put_name(struct replay_tree *tree, uint32_t function)
{
	put(tree, name_of(tree, function));
}

// The text of its line.
void replay_put_event(struct replay_tree *tree, const struct event *event);
