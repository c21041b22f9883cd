#include "patch/sled_map.h"

#include <stddef.h>
#include <string.h>

#include "base/map.h"
#include "base/search.h"
#include "symbols/elf/dynamic.h"

enum xray_kind {
	XRAY_ENTRY,
	XRAY_EXIT,
	XRAY_TAIL,
	XRAY_ENTRY_WITH_ARGUMENTS
};

// From version 2 on, each address is relative to the field that holds it.
enum {
	RELATIVE_VERSION = 2
};

struct xray_entry {
	uint64_t address, function;
	uint8_t kind, always_instrument, version, padding[13];
};

struct map_reader {
	struct elf_file *file;
	struct address_range section;
	bool relocations_read;
	struct map relocated; // from a field's address to its value
};

static void map_reader_deinit(struct map_reader *reader)
{
	map_deinit(&reader->relocated);
}

static uint64_t absolute_address(struct map_reader *reader, uint64_t field, uint64_t stored)
{
	if (!reader->relocations_read) {
		CLEANUP(relocations_deinit) struct relocations relocations = { 0 };

		relocations_find(&relocations, reader->file, reader->section);
		VECTOR_FOR_EACH(relocation, &relocations.list)
			*map_insert(&reader->relocated, relocation->address) = relocation->value;
		reader->relocations_read = true;
	}
	const uint64_t *value = map_find(&reader->relocated, field);

	return value ? *value : stored;
}

static void add_sled(struct sled_map *map, struct map_reader *reader,
		     const struct xray_entry *entry, uint64_t at)
{
	uint64_t function_field = at + offsetof(struct xray_entry, function);
	struct sled sled = { .kind = SLED_ENTRY };

	if (entry->kind > XRAY_ENTRY_WITH_ARGUMENTS) // the program's own events
		return;
	if (entry->kind == XRAY_EXIT || entry->kind == XRAY_TAIL)
		sled.kind = entry->kind == XRAY_EXIT ? SLED_EXIT : SLED_TAIL;
	if (entry->version == RELATIVE_VERSION) {
		sled.address = at + entry->address;
		sled.function = function_field + entry->function;
	} else {
		sled.address = absolute_address(reader, at, entry->address);
		sled.function = absolute_address(reader, function_field, entry->function);
	}
	// The linker leaves the entries of a function that it discarded, pointing at or near 0.
	if (sled.function && elf_file_code_at(reader->file, sled.function) &&
	    elf_file_code_at(reader->file, sled.address))
		VECTOR_PUSH(&map->list, sled);
}

static int compare_sleds(const void *left, const void *right)
{
	const struct sled *a = left, *b = right;

	if (a->function != b->function)
		return a->function < b->function ? -1 : 1;
	return (a->address > b->address) - (a->address < b->address);
}

// Folding identical functions leaves an entry for each of them.
static void drop_repeats(struct sled_map *map)
{
	size_t kept = 0;

	VECTOR_SORT(&map->list, compare_sleds);
	VECTOR_FOR_EACH(sled, &map->list)
		if (!kept || compare_sleds(sled, &map->list.items[kept - 1]) != 0)
			map->list.items[kept++] = *sled;
	map->list.count = kept;
}

struct error *sled_map_init(struct sled_map *map, struct elf_file *file)
{
	CLEANUP(map_reader_deinit) struct map_reader reader = { .file = file };
	struct xray_entry entry;

	*map = (struct sled_map){ 0 };
	if (!elf_file_loaded_section(file, "xray_instr_map", &reader.section))
		return NULL;
	uint64_t size = reader.section.end - reader.section.start;
	const uint8_t *bytes = elf_file_bytes(file, reader.section.start, size);

	if (!bytes || size % sizeof(entry))
		return error_remedy(error_new("%s has a malformed xray_instr_map", file->path),
				    "build or install it again");
	for (uint64_t offset = 0; offset < size; offset += sizeof(entry)) {
		memcpy(&entry, bytes + offset, sizeof(entry));
		if (entry.version > RELATIVE_VERSION) {
			sled_map_deinit(map);
			return error_remedy(error_new("%s has XRay sleds of unknown version %u",
						      file->path, entry.version),
					    "use a newer weft, or an older clang");
		}
		add_sled(map, &reader, &entry, reader.section.start + offset);
	}
	drop_repeats(map);
	return NULL;
}

void sled_map_deinit(struct sled_map *map)
{
	VECTOR_DEINIT(&map->list);
}

size_t sled_map_find(const struct sled_map *map, uint64_t function, const struct sled **first)
{
	size_t low = VECTOR_COUNT_LEADING(sled, &map->list, sled->function < function), high = low;

	while (high < map->list.count && map->list.items[high].function == function)
		high++;
	*first = high > low ? &map->list.items[low] : NULL;
	return high - low;
}
