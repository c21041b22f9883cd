#include "symbols/elf/data_symbols.h"

#include <string.h>

#include "base/numbers.h"
#include "base/search.h"
#include "symbols/elf/debug_file.h"

static bool is_loaded_data(Elf *elf, const GElf_Sym *entry)
{
	int type = GELF_ST_TYPE(entry->st_info);
	GElf_Shdr header;

	if ((type != STT_OBJECT && type != STT_COMMON) ||
	    entry->st_value + entry->st_size <= entry->st_value)
		return false;
	return entry->st_shndx == SHN_XINDEX ||
	       (gelf_getshdr(elf_getscn(elf, entry->st_shndx), &header) &&
		header.sh_flags & SHF_ALLOC);
}

// clang packs variables into one of these on Arm, and each keeps its own symbol.
static bool names_a_variable(const char *name)
{
	return name && *name && !strstr(name, "_MergedGlobals");
}

static bool add_table(struct data_symbols *symbols, Elf *elf, const char *table)
{
	Elf_Scn *section = elf ? elf_section_named(elf, table) : NULL;
	Elf_Data *entries = section ? elf_getdata(section, NULL) : NULL;
	GElf_Shdr header;
	GElf_Sym entry;

	if (!entries || !gelf_getshdr(section, &header))
		return false;
	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		const char *name = is_loaded_data(elf, &entry)
					   ? elf_strptr(elf, header.sh_link, entry.st_name)
					   : NULL;

		if (names_a_variable(name))
			VECTOR_PUSH(&symbols->list,
				    (struct data_symbol){ entry.st_value,
							  entry.st_value + entry.st_size, name });
	}
	return true;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct data_symbol *a = left, *b = right;

	return compare_numbers(a->start, b->start)			       ?:
	       compare_numbers(b->end, a->end)				       ?:
	       compare_numbers(strspn(a->name, "_"), strspn(b->name, "_")) ?:
	       compare_numbers(strlen(a->name), strlen(b->name))	       ?:
									 strcmp(a->name, b->name);
}

void data_symbols_init(struct data_symbols *symbols, struct elf_file *file)
{
	size_t kept = 0;

	*symbols = (struct data_symbols){ 0 };
	add_table(symbols, file->contents->elf, ".dynsym");
	if (!add_table(symbols, file->contents->elf, ".symtab"))
		add_table(symbols, debug_file_of(file), ".symtab");
	VECTOR_SORT(&symbols->list, compare_symbols);
	VECTOR_FOR_EACH(symbol, &symbols->list)
		if (!kept || symbol->start >= symbols->list.items[kept - 1].end)
			symbols->list.items[kept++] = *symbol;
	symbols->list.count = kept;
}

void data_symbols_deinit(struct data_symbols *symbols)
{
	VECTOR_DEINIT(&symbols->list);
}

struct data_symbol data_symbols_find(const struct data_symbols *symbols, uint64_t address)
{
	const struct data_symbol *list = symbols->list.items;
	size_t passed = VECTOR_COUNT_LEADING(symbol, &symbols->list, symbol->end <= address);
	uint64_t next = passed < symbols->list.count ? list[passed].start : UINT64_MAX;

	if (passed < symbols->list.count && next <= address)
		return list[passed];
	return (struct data_symbol){ passed ? list[passed - 1].end : 0, next };
}
