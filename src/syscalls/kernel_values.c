#include "syscalls/kernel_values.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

struct dictionary_walk {
	enum kernel_dictionary dictionary;
	argument_visitor *visit;
	void *context;
};

static void visit_arguments(const struct event *event, argument_visitor *visit, void *context)
{
	if (event->type == EVENT_SYSCALL)
		syscall_visit_arguments(event->syscall, visit, context);
	else
		custom_event_visit_fields(event->custom, visit, context);
}

static bool skip_one_of(const char **next, const char *end, const char *characters)
{
	bool found = *next < end && **next && strchr(characters, **next);

	*next += found;
	return found;
}

static bool skip_digits(const char **next, const char *end)
{
	const char *start = *next;

	while (*next < end && isdigit((unsigned char)**next))
		++*next;
	return *next > start;
}

// A user's field comes from the trace as text, so it may be anything.
static bool is_json_number(const char *next, size_t size)
{
	const char *end = next + size;

	skip_one_of(&next, end, "-");
	if (!skip_one_of(&next, end, "0") && !skip_digits(&next, end))
		return false;
	if (skip_one_of(&next, end, ".") && !skip_digits(&next, end))
		return false;
	if (skip_one_of(&next, end, "eE")) {
		skip_one_of(&next, end, "+-");
		if (!skip_digits(&next, end))
			return false;
	}
	return next == end;
}

static void visit_entry(void *context, const struct described_argument *argument)
{
	static const char *const marks[] = {
		[CAPTURE_TRUNCATED] = "truncated",
		[CAPTURE_UNREADABLE] = "unreadable",
	};
	const struct dictionary_walk *walk = context;
	struct described_argument entry = *argument;

	if (walk->dictionary != KERNEL_VALUES) {
		entry.form = ARGUMENT_TEXT;
		entry.text = walk->dictionary == KERNEL_MARKS ? marks[entry.state] : entry.path;
		if (!entry.text)
			return;
		entry.size = strlen(entry.text);
	} else if (entry.form == ARGUMENT_NUMBER &&
		   !(entry.size && is_json_number(entry.text, entry.size))) {
		entry.form = ARGUMENT_TEXT;
	}
	walk->visit(walk->context, &entry);
}

void kernel_values_visit(const struct event *event, enum kernel_dictionary dictionary,
			 argument_visitor *visit, void *context)
{
	visit_arguments(event, visit_entry,
			&(struct dictionary_walk){ dictionary, visit, context });
}

static void note_dictionaries(void *present, const struct described_argument *argument)
{
	*(unsigned *)present |= 1U << KERNEL_VALUES |
				(unsigned)(argument->state != CAPTURE_WHOLE) << KERNEL_MARKS |
				(unsigned)(argument->path != NULL) << KERNEL_PATHS;
}

unsigned kernel_values_present(const struct event *event)
{
	unsigned present = 0;

	visit_arguments(event, note_dictionaries, &present);
	return present;
}

// `escape` puts `quotes` characters on each side of its result, as this does.
static char *escape_between_nuls(const char *bytes, size_t size, char *(*escape)(const char *),
				 size_t quotes, const char *nul)
{
	AUTO_FREE char *copy = xcalloc(size + 1, 1);
	struct buffer out = { 0 };

	if (size)
		memcpy(copy, bytes, size);
	buffer_put(&out, "\"", quotes);
	for (size_t at = 0; at < size;) {
		if (!copy[at]) {
			buffer_put(&out, nul, strlen(nul));
			at++;
			continue;
		}

		AUTO_FREE char *escaped = escape(copy + at);

		buffer_put(&out, escaped + quotes, strlen(escaped) - 2 * quotes);
		at += strlen(copy + at);
	}
	buffer_put_string(&out, quotes ? "\"" : "");
	return (char *)out.bytes;
}

char *bytes_printable(const char *bytes, size_t size)
{
	return escape_between_nuls(bytes, size, text_printable, 0, "\\x00");
}

char *bytes_json(const char *bytes, size_t size)
{
	return escape_between_nuls(bytes, size, text_json, 1, "\\u0000");
}
