// `foo.cold` belongs to the `foo` of its own source file, or else to the only one that it can mean.
// Nearness in memory tells nothing, since linkers gather the cold parts in a place of their own.
#include <string.h>
#include <xxhash.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "code/spans.h"

#define ANY_UNIT UINT64_MAX
#define SEVERAL UINT64_MAX

static uint64_t key_of(const struct code_symbol *symbol, size_t length, uint64_t unit)
{
	const uint64_t parts[] = { XXH3_64bits(symbol->name, length), (uintptr_t)symbol->module,
				   unit };

	return XXH3_64bits(parts, sizeof(parts));
}

static size_t stem_of(const struct code_symbol *symbol)
{
	return symbol->is_part && symbol->name ? cold_name_stem(symbol->name) : 0;
}

// A key's value is the index of its one symbol plus 1, or SEVERAL.
static void add_candidate(const struct span_table *table, uint64_t *known, size_t index)
{
	if (!*known)
		*known = index + 1;
	else if (*known != SEVERAL &&
		 table->symbols.items[*known - 1].address != table->symbols.items[index].address)
		*known = SEVERAL;
}

static void gather_candidates(const struct span_table *table, struct map *candidates)
{
	for (size_t i = 0; i < table->symbols.count; i++) {
		const struct code_symbol *symbol = &table->symbols.items[i];

		if (!symbol->name || symbol->is_part || symbol->is_linkage)
			continue;
		size_t length = strlen(symbol->name);
		uint64_t *wanted = map_find(candidates, key_of(symbol, length, ANY_UNIT));

		if (!wanted)
			continue;
		add_candidate(table, wanted, i);
		add_candidate(table, map_insert(candidates, key_of(symbol, length, symbol->unit)),
			      i);
	}
}

static struct code_symbol *whole_of(const struct span_table *table, const struct map *candidates,
				    const struct code_symbol *part)
{
	size_t stem = stem_of(part);
	const uint64_t *found = map_find(candidates, key_of(part, stem, part->unit))
					?: map_find(candidates, key_of(part, stem, 0))
					?: map_find(candidates, key_of(part, stem, ANY_UNIT));

	if (!found || !*found || *found == SEVERAL)
		return NULL;
	const struct code_symbol *named = &table->symbols.items[*found - 1];
	struct code_span span;
	struct code_symbol *best = span_table_find(table, named->address, &span);

	if (strncmp(named->name, part->name, stem) != 0 || named->name[stem])
		return NULL;
	return best && best->address == named->address ? best : NULL;
}

void span_table_join_parts(struct span_table *table)
{
	CLEANUP(map_deinit) struct map candidates = { 0 };

	VECTOR_FOR_EACH(symbol, &table->symbols)
		if (stem_of(symbol))
			map_insert(&candidates, key_of(symbol, stem_of(symbol), ANY_UNIT));
	if (!candidates.count)
		return;
	gather_candidates(table, &candidates);
	VECTOR_FOR_EACH(symbol, &table->symbols)
		if (stem_of(symbol))
			symbol->whole = whole_of(table, &candidates, symbol);
}
