#include "process/mappings.h"

#include <string.h>

#include "base/search.h"
#include "process/proc.h"

#define PAGE UINT64_C(4096)
#define JUMP_REACH ((UINT64_C(1) << 31) - PAGE)
// A null pointer with an offset must still fault.
#define LOWEST_ADDRESS (UINT64_C(1) << 20)
#define STACK_HEADROOM (UINT64_C(128) << 20)

static char *skip_field(char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

// START-END PERMISSIONS OFFSET DEVICE INODE PATH
static bool parse_line(char *line, struct mapping *mapping)
{
	char *rest;

	mapping->start = strtoull(line, &rest, 16);
	if (*rest != '-')
		return false;
	mapping->end = strtoull(rest + 1, &rest, 16);
	rest = skip_field(rest);
	if (strcspn(rest, " ") != strlen("rwxp"))
		return false;
	mapping->writable = rest[1] == 'w';
	mapping->executable = rest[2] == 'x';
	mapping->shared = rest[3] == 's';
	mapping->offset = strtoull(skip_field(rest), &rest, 16);
	mapping->inode = strtoull(skip_field(skip_field(rest)), &rest, 10);
	mapping->path = rest + strspn(rest, " ");
	return true;
}

void mappings_parse(struct mappings *mappings, struct buffer text)
{
	*mappings = (struct mappings){ .text = text };
	for (char *rest = (char *)text.bytes, *line; (line = strsep(&rest, "\n"));) {
		struct mapping mapping;

		if (parse_line(line, &mapping))
			VECTOR_PUSH(&mappings->list, mapping);
	}
}

struct error *mappings_init(struct mappings *mappings, pid_t tid)
{
	struct buffer text = { 0 };
	struct error *error = proc_read(tid, "maps", &text)
				      ? NULL
				      : error_errno("cannot read the mappings of process %d", tid);

	mappings_parse(mappings, text);
	return error;
}

void mappings_deinit(struct mappings *mappings)
{
	VECTOR_DEINIT(&mappings->list);
	buffer_deinit(&mappings->text);
}

const struct mapping *mappings_named(const struct mappings *mappings, const char *path)
{
	VECTOR_FOR_EACH(mapping, &mappings->list)
		if (strcmp(mapping->path, path) == 0)
			return mapping;
	return NULL;
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
	size_t below = VECTOR_COUNT_LEADING(mapping, &mappings->list, mapping->end <= address);

	return below < mappings->list.count && mappings->list.items[below].start <= address
		       ? &mappings->list.items[below]
		       : NULL;
}

bool within_jump_reach(uint64_t low, uint64_t high, uint64_t other_low, uint64_t other_high)
{
	return (high > other_high ? high : other_high) - (low < other_low ? low : other_low) <=
	       JUMP_REACH;
}

// The highest place in the gap beneath mapping `above`, as the heap grows from the bottom of one.
static uint64_t place_in_gap(const struct mappings *mappings, size_t above, uint64_t low,
			     uint64_t high, uint64_t size)
{
	const struct mapping *next = &mappings->list.items[above];
	uint64_t start = above ? next[-1].end : 0, end = next->start;

	if (start < LOWEST_ADDRESS)
		start = LOWEST_ADDRESS;
	if (strcmp(next->path, "[stack]") == 0)
		end = end > STACK_HEADROOM ? end - STACK_HEADROOM : 0;
	if (end > low + JUMP_REACH)
		end = (low + JUMP_REACH) & -PAGE;
	if (end < start + size || !within_jump_reach(low, high, end - size, end))
		return 0;
	return end - size;
}

static uint64_t mark_used(struct mappings *mappings, size_t above, uint64_t start, uint64_t size)
{
	VECTOR_RESERVE(&mappings->list, mappings->list.count + 1);
	struct mapping *place = &mappings->list.items[above];

	memmove(place + 1, place, (mappings->list.count++ - above) * sizeof(*place));
	*place = (struct mapping){ .start = start, .end = start + size, .path = "" };
	return start;
}

uint64_t mappings_reserve_near(struct mappings *mappings, uint64_t low, uint64_t high,
			       uint64_t size)
{
	size_t count = mappings->list.count, first_above = 0;
	uint64_t start;

	while (first_above < count && mappings->list.items[first_above].start <= low)
		first_above++;
	// The nearest gap beneath is best; then the farthest above, where the heap comes last.
	for (size_t above = first_above; above-- > 0;)
		if ((start = place_in_gap(mappings, above, low, high, size)))
			return mark_used(mappings, above, start, size);
	for (size_t above = count; above-- > first_above;)
		if ((start = place_in_gap(mappings, above, low, high, size)))
			return mark_used(mappings, above, start, size);
	return 0;
}

bool mappings_starts_code_file(const struct mappings *mappings, const struct mapping *first)
{
	const struct mapping *end = mappings->list.items + mappings->list.count;

	if (!first->inode || first->offset || first->shared)
		return false;
	for (const struct mapping *next = first; next < end && next->inode == first->inode; next++)
		if (next->executable)
			return true;
	return false;
}
