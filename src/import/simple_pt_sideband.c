#include "import/simple_pt_sideband.h"

#include <ctype.h>
#include <errno.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"

#define BLANKS " \t\r"

enum {
	PAGE = 4096,
	MTC_PERIOD_MAX = 15,
};

void simple_pt_sideband_deinit(struct simple_pt_sideband *sideband)
{
	VECTOR_FOR_EACH(mapping, &sideband->mappings)
		free(mapping->path);
	VECTOR_DEINIT(&sideband->mappings);
}

// Moves past it and the blanks after it, if it is a whole word.
static bool take_number(const char **text, int base, uint64_t *number)
{
	char *end;

	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;

	uint64_t value = strtoull(*text, &end, base);

	if (errno || !strchr(BLANKS, *end))
		return false;
	*number = value;
	*text = end + strspn(end, BLANKS);
	return true;
}

static bool take_word(const char **text, const char *word)
{
	size_t length = strcspn(*text, BLANKS);

	if (length != strlen(word) || strncmp(*text, word, length) != 0)
		return false;
	*text += length + strspn(*text + length, BLANKS);
	return true;
}

// The format says hex, but sptsideband.py writes one field of each line in decimal: the size of a
// mapping that was there, and the offset of a new one. Either is a whole number of pages.
static bool take_pages(const char **text, bool may_be_decimal, uint64_t *number)
{
	const char *ahead = *text;

	if (!may_be_decimal || !take_number(&ahead, 10, number) || *number % PAGE)
		return take_number(text, 16, number);
	*text = ahead;
	return true;
}

static bool parse_meta(struct pt_setup *setup, const char *line)
{
	uint64_t first = 0, second = 0;

	if (take_word(&line, "tsc_ratio")) {
		if (!take_number(&line, 10, &first) || !take_number(&line, 10, &second))
			return false;
		setup->crystal_ticks = (uint32_t)first;
		setup->tsc_ticks = (uint32_t)second;
	} else if (take_word(&line, "nom_freq")) {
		if (!take_number(&line, 10, &first) || first > UINT8_MAX)
			return false;
		setup->nominal_ratio = (uint8_t)first;
	} else if (take_word(&line, "mtc_freq")) {
		if (!take_number(&line, 10, &first) || first > MTC_PERIOD_MAX + 1)
			return false;
		setup->mtc_period = (uint8_t)(larger(first, 1) - 1); // 0 is off
	}
	return true;
}

static bool parse_mapping(struct simple_pt_sideband *sideband, const char *line)
{
	size_t time_length = strspn(line, "0123456789.");
	struct sideband_mapping mapping = { .was_there = strspn(line, "0.") == time_length };
	uint64_t pid;

	line += time_length + strspn(line + time_length, BLANKS);
	if (!time_length || !take_number(&line, 10, &pid) || pid > INT32_MAX ||
	    !take_number(&line, 16, &mapping.cr3) || !take_number(&line, 16, &mapping.address) ||
	    !take_pages(&line, !mapping.was_there, &mapping.offset))
		return false;
	take_pages(&line, mapping.was_there, &mapping.size); // which old versions lack

	size_t length = strlen(line);

	while (length && strchr(BLANKS, line[length - 1]))
		length--;
	if (!length)
		return false;
	mapping.pid = (int32_t)pid;
	mapping.path = xstrndup(line, length);
	VECTOR_PUSH(&sideband->mappings, mapping);
	return true;
}

// Returns the offset of the next line.
static size_t parse_line(struct simple_pt_sideband *sideband, const struct buffer *text, size_t at)
{
	const char *start = (const char *)text->bytes + at;
	const char *end = memchr(start, '\n', text->size - at);
	size_t length = end ? (size_t)(end - start) : text->size - at;
	AUTO_FREE char *copy = xstrndup(start, length);
	const char *line = copy;

	if (take_word(&line, "meta") ? !parse_meta(&sideband->setup, line)
				     : !parse_mapping(sideband, line))
		sideband->bad_lines++;
	return at + length + 1;
}

bool simple_pt_sideband_suits(const struct buffer *text)
{
	CLEANUP(simple_pt_sideband_deinit) struct simple_pt_sideband sideband = { 0 };

	if (text->size)
		parse_line(&sideband, text, 0);
	return text->size && !sideband.bad_lines;
}

void simple_pt_sideband_parse(struct simple_pt_sideband *sideband, const struct buffer *text)
{
	for (size_t at = 0; at < text->size;)
		at = parse_line(sideband, text, at);
}
