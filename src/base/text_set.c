#include "base/text_set.h"

#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

uint32_t text_set_add(struct text_set *set, const char *text)
{
	for (uint64_t hash = XXH3_64bits(text, strlen(text));; hash++) {
		uint64_t *entry = map_insert(&set->numbers, hash);

		if (!*entry) {
			VECTOR_PUSH(&set->texts, xstrdup(text));
			*entry = set->texts.count;
		}
		if (strcmp(set->texts.items[*entry - 1], text) == 0)
			return (uint32_t)(*entry - 1);
	}
}

uint32_t text_set_find(const struct text_set *set, const char *text)
{
	const uint64_t *entry;

	for (uint64_t hash = XXH3_64bits(text, strlen(text));
	     (entry = map_find(&set->numbers, hash)); hash++)
		if (strcmp(set->texts.items[*entry - 1], text) == 0)
			return (uint32_t)(*entry - 1);
	return NO_TEXT;
}

void text_set_deinit(struct text_set *set)
{
	VECTOR_FOR_EACH(text, &set->texts)
		free(*text);
	VECTOR_DEINIT(&set->texts);
	map_deinit(&set->numbers);
}
