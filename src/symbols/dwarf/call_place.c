#include "symbols/dwarf/call_place.h"

#include <string.h>

#include "symbols/dwarf/die.h"

enum {
	NESTING_LIMIT = 256
};

static bool is_system_header(const char *path)
{
	return strncmp(path, "/usr/include/", strlen("/usr/include/")) == 0 ||
	       strncmp(path, "/rustc/", strlen("/rustc/")) == 0 || strstr(path, "/include/c++/") ||
	       strstr(path, "/lib/gcc/") || strstr(path, "/lib/clang/");
}

static bool enter_scope(struct die *scope, uint64_t address)
{
	DIE_FOR_EACH_CHILD(child, *scope) {
		int tag = die_tag(child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child.entry, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

static const char *symbol_of(struct die function)
{
	return die_text(die_owner(function, DW_AT_linkage_name), DW_AT_linkage_name)
		       ?: die_name(function);
}

// The lines come from the outermost inwards.
static void consider(struct call_place *best, struct source_line line, const char *inlined)
{
	if (line.file && line.line && (!best->line.file || !is_system_header(line.file)))
		*best = (struct call_place){ line, inlined };
}

bool call_place_find(struct elf_file *file, uint64_t entry, uint64_t address,
		     struct call_place *found)
{
	struct source_index *index = source_index_of(file);
	struct die scope = { index };
	bool is_described = source_index_function(index, entry, &scope.entry);
	const char *inlined = NULL;
	struct source_line line;

	*found = (struct call_place){ 0 };
	for (int i = 0; is_described && i < NESTING_LIMIT && enter_scope(&scope, address); i++) {
		if (die_tag(scope) != DW_TAG_inlined_subroutine)
			continue;
		line.file = source_index_path(index, scope.entry.cu,
					      die_number(scope, DW_AT_call_file, UINT64_MAX));
		line.line = (uint32_t)die_number(scope, DW_AT_call_line, 0);
		consider(found, line, inlined);
		inlined = symbol_of(scope);
	}
	if (source_line_at(file, address, &line))
		consider(found, line, inlined);
	return found->line.file != NULL;
}
