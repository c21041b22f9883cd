// Left to itself, libdw opens the files that DWARF refers to, with weft's own rights and root. So
// this file follows references itself, and stays away from the calls that reach split units.
#include "symbols/dwarf/source_lines.h"

#include <dwarf.h>

#include "base/map.h"
#include "base/memory.h"
#include "symbols/dwarf/line_files.h"
#include "symbols/dwarf/source_index.h"
#include "symbols/elf/debug_file.h"

enum {
	NESTING_LIMIT = 64,
	REFERENCE_LIMIT = 8
};

enum search {
	SEARCH_NOT_YET,
	SEARCH_OUTSIDE_FUNCTIONS, // finds nearly all, and is much the quicker
	SEARCH_EVERYWHERE,        // gcc puts lambdas and local classes inside their function
};

struct unit {
	Dwarf_Die root;
	enum search searched;
};

struct unit_range {
	uint64_t start, end;
	size_t unit;
};

struct unit_files {
	struct line_files table;
	char **paths; // made when first asked for
};

struct source_index {
	Dwarf *dwarf, *shared_dwarf; // either may be NULL
	struct debug_file shared;
	bool lacks_shared;
	VECTOR(struct unit) units;
	VECTOR(struct unit_range) ranges; // in address order
	struct map definitions;           // from an address to the offset of its DIE
	struct map classes;               // from the offset of a method to that of its class
	VECTOR(struct unit_files) files;
	struct map files_of_unit; // from a Dwarf_CU to its index in `files`
};

static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static int compare_with_range(const void *key, const void *item)
{
	const struct unit_range *range = item;
	uint64_t address = *(const uint64_t *)key;

	return (address >= range->end) - (address < range->start);
}

static void list_units(struct source_index *index, const struct elf_file *file)
{
	Dwarf_Off offset = 0, next;
	size_t header_size;

	for (; !dwarf_nextcu(index->dwarf, offset, &next, &header_size, NULL, NULL, NULL) &&
	       next > offset;
	     offset = next) {
		struct unit_range range = { .unit = index->units.count };
		struct unit unit = { 0 };
		Dwarf_Addr base;

		if (!dwarf_offdie(index->dwarf, offset + header_size, &unit.root))
			break;
		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(&unit.root, at, &base, &range.start, &range.end)) > 0;)
			if (range.start < range.end && elf_file_code_at(file, range.start))
				VECTOR_PUSH(&index->ranges, range);
		VECTOR_PUSH(&index->units, unit);
	}
	VECTOR_SORT(&index->ranges, compare_ranges);
}

static Dwarf *open_dwarf(Elf *elf)
{
	if (!elf ||
	    (!elf_section_named(elf, ".debug_info") && !elf_section_named(elf, ".zdebug_info")))
		return NULL;
	return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

static struct source_index *source_index_create(struct elf_file *file)
{
	struct source_index *index = NEW(struct source_index);
	struct error *changed = elf_file_check_unchanged(file);

	if (changed) {
		error_free(changed);
		return index;
	}
	index->dwarf = open_dwarf(file->contents->elf);
	if (!index->dwarf)
		index->dwarf = open_dwarf(debug_file_of(file));
	if (!index->dwarf)
		return index;
	if (debug_file_open_shared(&index->shared, file, index->dwarf))
		index->shared_dwarf = dwarf_begin_elf(index->shared.elf, DWARF_C_READ, NULL);
	if (index->shared_dwarf)
		dwarf_setalt(index->dwarf, index->shared_dwarf);
	else
		index->lacks_shared =
			elf_section_named(dwarf_getelf(index->dwarf), ".gnu_debugaltlink") != NULL;
	list_units(index, file);
	return index;
}

void source_index_destroy(struct source_index *index)
{
	VECTOR_FOR_EACH(files, &index->files) {
		for (size_t i = 0; i < files->table.files.count; i++)
			free(files->paths[i]);
		free(files->paths);
		line_files_deinit(&files->table);
	}
	VECTOR_DEINIT(&index->files);
	VECTOR_DEINIT(&index->units);
	VECTOR_DEINIT(&index->ranges);
	map_deinit(&index->definitions);
	map_deinit(&index->classes);
	map_deinit(&index->files_of_unit);
	dwarf_end(index->dwarf);
	dwarf_end(index->shared_dwarf);
	debug_file_deinit(&index->shared);
	free(index);
}

static void add_definition(struct source_index *index, Dwarf_Die *function, Dwarf_Die *parent)
{
	int parent_tag = dwarf_tag(parent);
	Dwarf_Addr base, start, end;

	if (parent_tag == DW_TAG_structure_type || parent_tag == DW_TAG_class_type)
		*map_insert(&index->classes, dwarf_dieoffset(function)) = dwarf_dieoffset(parent);
	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
		if (!map_find(&index->definitions, start))
			*map_insert(&index->definitions, start) = dwarf_dieoffset(function);
}

static bool may_hold_functions(int tag, enum search search)
{
	if (tag == DW_TAG_namespace || tag == DW_TAG_module)
		return true;
	return search == SEARCH_EVERYWHERE && tag != DW_TAG_inlined_subroutine;
}

static void search_unit(struct source_index *index, struct unit *unit)
{
	Dwarf_Die path[NESTING_LIMIT];
	int depth = dwarf_child(&unit->root, &path[0]) == 0 ? 0 : -1;

	unit->searched++;
	while (depth >= 0) {
		int tag = dwarf_tag(&path[depth]);

		if (tag == DW_TAG_subprogram)
			add_definition(index, &path[depth], depth ? &path[depth - 1] : &unit->root);
		if (depth + 1 < NESTING_LIMIT && may_hold_functions(tag, unit->searched) &&
		    dwarf_child(&path[depth], &path[depth + 1]) == 0) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
}

static struct unit *unit_at(const struct source_index *index, uint64_t address)
{
	if (!index->ranges.count)
		return NULL;
	const struct unit_range *range = bsearch(&address, index->ranges.items, index->ranges.count,
						 sizeof(*range), compare_with_range);

	return range ? &index->units.items[range->unit] : NULL;
}

bool source_index_attribute(const struct source_index *index, Dwarf_Die *die, unsigned name,
			    Dwarf_Attribute *attribute)
{
	if (!dwarf_attr(die, name, attribute))
		return false;
	unsigned form = dwarf_whatform(attribute);

	if (form != DW_FORM_GNU_ref_alt && form != DW_FORM_GNU_strp_alt &&
	    form != DW_FORM_ref_sup4 && form != DW_FORM_ref_sup8 && form != DW_FORM_strp_sup)
		return true;
	return index->shared_dwarf && dwarf_cu_getdwarf(die->cu) == index->dwarf;
}

// A definition leaves out what is the same in its declaration, or in the original of a clone. gcc
// gives a lambda's place only to its class.
static bool go_to_origin(const struct source_index *index, Dwarf_Die *die)
{
	Dwarf_Attribute reference;

	if (source_index_attribute(index, die, DW_AT_abstract_origin, &reference) ||
	    source_index_attribute(index, die, DW_AT_specification, &reference))
		return dwarf_formref_die(&reference, die) != NULL;
	const uint64_t *offset = map_find(&index->classes, dwarf_dieoffset(die));

	return offset && dwarf_cu_getdwarf(die->cu) == index->dwarf &&
	       dwarf_offdie(index->dwarf, *offset, die);
}

static bool inherited_attribute(const struct source_index *index, Dwarf_Die die, unsigned name,
				Dwarf_Attribute *attribute)
{
	for (int i = 0; i < REFERENCE_LIMIT; i++) {
		if (source_index_attribute(index, &die, name, attribute))
			return true;
		if (!go_to_origin(index, &die))
			break;
	}
	return false;
}

// libdw has by now decompressed the section in place.
static struct cursor debug_section(Dwarf *dwarf, const char *name)
{
	AUTO_FREE char *old_compressed_name = xasprintf(".z%s", name + 1);
	Elf_Scn *section = elf_section_named(dwarf_getelf(dwarf), name);

	if (!section)
		section = elf_section_named(dwarf_getelf(dwarf), old_compressed_name);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size, name)
				   : cursor_over("", 0, name);
}

static void read_unit_files(const struct source_index *index, Dwarf_CU *unit,
			    struct line_files *table)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(unit);
	const char *folder = NULL;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	Dwarf_Die root;

	if (!dwarf_cu_die(unit, &root, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    !source_index_attribute(index, &root, DW_AT_stmt_list, &attribute) ||
	    dwarf_formudata(&attribute, &offset))
		return;
	if (source_index_attribute(index, &root, DW_AT_comp_dir, &attribute))
		folder = dwarf_formstring(&attribute);
	struct line_sections sections = { debug_section(dwarf, ".debug_line"),
					  debug_section(dwarf, ".debug_line_str"),
					  debug_section(dwarf, ".debug_str") };
	struct error *error = line_files_init(table, &sections, offset, folder);

	if (error) {
		error_free(error);
		line_files_deinit(table);
	}
}

const char *source_index_path(struct source_index *index, Dwarf_CU *unit, uint64_t number)
{
	uint64_t *known = map_insert(&index->files_of_unit, (uintptr_t)unit);

	if (!*known) {
		struct unit_files *added = VECTOR_PUSH(&index->files, (struct unit_files){ 0 });

		read_unit_files(index, unit, &added->table);
		added->paths = xcalloc(added->table.files.count + 1, sizeof(char *));
		*known = index->files.count;
	}
	struct unit_files *files = &index->files.items[*known - 1];

	if (number >= files->table.files.count)
		return NULL;
	if (!files->paths[number])
		files->paths[number] = line_files_path(&files->table, number);
	return files->paths[number];
}

struct source_index *source_index_of(struct elf_file *file)
{
	if (!file->contents->sources)
		file->contents->sources = source_index_create(file);
	return file->contents->sources;
}

bool source_index_prepare(struct elf_file *file)
{
	struct elf_contents *contents = file->contents;

	contents->is_offline = true;
	bool has_dwarf = source_index_of(file)->dwarf != NULL;

	contents->is_offline = false;
	return has_dwarf && !contents->sources->lacks_shared;
}

bool source_index_unit(const struct source_index *index, size_t number, Dwarf_Die *root)
{
	if (number >= index->units.count)
		return false;
	*root = index->units.items[number].root;
	return true;
}

bool source_index_function(struct source_index *index, uint64_t address, Dwarf_Die *function)
{
	struct unit *unit = unit_at(index, address);
	const uint64_t *offset;

	while (!(offset = map_find(&index->definitions, address))) {
		if (!unit || unit->searched == SEARCH_EVERYWHERE)
			return false;
		search_unit(index, unit);
	}
	return dwarf_offdie(index->dwarf, *offset, function) != NULL;
}

static bool find_among_searched(struct source_index *index, uint64_t address,
				struct source_line *found)
{
	const uint64_t *offset = map_find(&index->definitions, address);
	Dwarf_Word file_number, line;
	Dwarf_Attribute attribute;
	Dwarf_Die function;

	if (!offset || !dwarf_offdie(index->dwarf, *offset, &function) ||
	    !inherited_attribute(index, function, DW_AT_decl_file, &attribute) ||
	    dwarf_formudata(&attribute, &file_number))
		return false;
	const char *path = source_index_path(index, attribute.cu, file_number);

	if (!path)
		return false;
	if (!inherited_attribute(index, function, DW_AT_decl_line, &attribute) ||
	    dwarf_formudata(&attribute, &line) || line > UINT32_MAX)
		line = 0;
	*found = (struct source_line){ path, (uint32_t)line };
	return true;
}

bool source_line_find(struct elf_file *file, uint64_t address, struct source_line *found)
{
	struct source_index *index = source_index_of(file);
	struct unit *unit = unit_at(index, address);

	while (!find_among_searched(index, address, found)) {
		if (!unit || unit->searched == SEARCH_EVERYWHERE)
			return false;
		search_unit(index, unit);
	}
	return true;
}

// libdw reads the unit's folder for itself, so that must not be in a shared file that is missing.
static Dwarf_Line *row_at(const struct source_index *index, struct unit *unit, uint64_t address)
{
	Dwarf_Attribute folder;

	if (dwarf_hasattr(&unit->root, DW_AT_comp_dir) &&
	    !source_index_attribute(index, &unit->root, DW_AT_comp_dir, &folder))
		return NULL;
	return dwarf_getsrc_die(&unit->root, address);
}

bool source_line_at(struct elf_file *file, uint64_t address, struct source_line *found)
{
	struct source_index *index = source_index_of(file);
	struct unit *unit = unit_at(index, address);
	Dwarf_Line *row = unit ? row_at(index, unit, address) : NULL;
	Dwarf_Files *files;
	size_t number;
	int line;

	if (!row || dwarf_lineno(row, &line) || line <= 0 || dwarf_line_file(row, &files, &number))
		return false;
	*found = (struct source_line){ source_index_path(index, unit->root.cu, number),
				       (uint32_t)line };
	return found->file != NULL;
}
