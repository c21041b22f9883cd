#include "cli/info/tallies.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "cli/info/pt.h"

// The key of "a" in its own object, if there is an "a.b" too. No word can be spelt so.
#define OWN_KEY "(own)"

enum {
	LINE_WIDTH = 100,
};

// A run of tallies in order of name, which share their first `prefix` bytes.
struct branch {
	const struct trace_tally *first, *end;
	size_t prefix;
};

static const char *word_of(struct branch branch)
{
	return branch.first->name + smaller(branch.prefix, strlen(branch.first->name));
}

// Takes those with the first one's next word off the front. The dot sorts before every letter, so
// they lie together.
static struct branch take_child(struct branch *parent)
{
	const char *word = word_of(*parent), *name = parent->first->name;
	size_t length = (size_t)(word - name) + strcspn(word, ".");
	struct branch child = { parent->first, parent->first + 1, length + 1 };

	while (*word && child.end < parent->end && strncmp(child.end->name, name, length) == 0 &&
	       child.end->name[length] == '.')
		child.end++;
	parent->first = child.end;
	return child;
}

static bool is_leaf(struct branch branch)
{
	return branch.first + 1 == branch.end && !*word_of(branch);
}

// NOLINTNEXTLINE(misc-no-recursion): a name has at most 64 words
static void print_object(FILE *out, struct branch branch, const struct trace_tally *left_out)
{
	const char *separator = "";

	fputc('{', out);
	while (branch.first != branch.end) {
		const char *word = *word_of(branch) ? word_of(branch) : OWN_KEY;
		struct branch child = take_child(&branch);

		if (child.first == left_out)
			continue;
		fprintf(out, "%s\"%.*s\": ", separator, (int)strcspn(word, "."), word);
		separator = ", ";
		if (is_leaf(child))
			fprintf(out, "%" PRIu64, child.first->amount);
		else
			print_object(out, child, NULL);
	}
	fputc('}', out);
}

static struct branch root_of(const struct trace *trace)
{
	const struct trace_tally *first = trace->tallies.items;

	return (struct branch){ first, first ? first + trace->tallies.count : NULL };
}

static struct branch find_pt(struct branch root)
{
	while (root.first != root.end) {
		struct branch child = take_child(&root);

		if (child.prefix == strlen("pt.") && strncmp(child.first->name, "pt", 2) == 0)
			return child;
	}
	return (struct branch){ 0 };
}

void info_print_tallies_json(FILE *out, const struct trace *trace)
{
	struct branch pt = find_pt(root_of(trace));

	fputs("  \"pt\": ", out);
	if (pt.first)
		print_object(out, pt, NULL);
	else
		fputs("null", out);
	fputs(",\n  \"tallies\": ", out);
	print_object(out, root_of(trace), pt.first);
}

static void print_leaves(const struct screen *screen, struct branch branch, int group_width)
{
	int group_length = branch.prefix ? (int)branch.prefix - 1 : 0, column = 0;

	while (branch.first != branch.end) {
		const char *word = *word_of(branch) ? word_of(branch) : OWN_KEY;
		struct branch child = take_child(&branch);

		if (!is_leaf(child))
			continue;

		AUTO_FREE char *item =
			xasprintf("%s %s", word, format_count(child.first->amount).text);

		if (column == 0)
			column = fprintf(screen->file, "  %-*.*s  ", group_width, group_length,
					 child.first->name);
		else if (column + (int)strlen(item) + 3 > LINE_WIDTH)
			column = fprintf(screen->file, ";\n  %*s  ", group_width, "") - 2;
		else
			column += fprintf(screen->file, "; ");
		column += fprintf(screen->file, "%s", item);
	}
	if (column)
		fputc('\n', screen->file);
}

// NOLINTNEXTLINE(misc-no-recursion): likewise
static void print_groups(const struct screen *screen, struct branch branch, int group_width)
{
	print_leaves(screen, branch, group_width);
	while (branch.first != branch.end) {
		struct branch child = take_child(&branch);

		if (!is_leaf(child))
			print_groups(screen, child, group_width);
	}
}

void info_print_tallies_text(const struct screen *screen, const struct trace *trace)
{
	VECTOR(struct trace_tally) shown = { 0 };
	size_t group_width = 0;

	VECTOR_FOR_EACH(tally, &trace->tallies) {
		const char *last_dot = strrchr(tally->name, '.') ?: tally->name;

		if (info_pt_shows(tally->name))
			continue;
		VECTOR_PUSH(&shown, *tally);
		group_width = larger(group_width, (size_t)(last_dot - tally->name));
	}
	if (shown.count) {
		fputc('\n', screen->file);
		screen_line(screen, STYLE_BOLD, "Tallies");
		print_groups(screen, (struct branch){ shown.items, shown.items + shown.count },
			     (int)group_width);
	}
	VECTOR_DEINIT(&shown);
}
