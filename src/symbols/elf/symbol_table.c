#include "symbols/elf/symbol_table.h"

#include <string.h>

#include "symbols/elf/debug_file.h"
#include "symbols/elf/dynamic.h"
#include "symbols/elf/mini_debug.h"

struct raw_table {
	const uint8_t *entries;
	const char *names;
	uint64_t count, names_size;
};

enum symbol_binding symbol_binding_of(uint8_t info)
{
	if (ELF64_ST_TYPE(info) == STT_GNU_IFUNC)
		return SYMBOL_RESOLVER;
	if (ELF64_ST_BIND(info) == STB_LOCAL)
		return SYMBOL_LOCAL;
	return ELF64_ST_BIND(info) == STB_WEAK ? SYMBOL_WEAK : SYMBOL_GLOBAL;
}

static void add_symbols(struct symbol_table *table, const struct elf_file *file,
			const struct raw_table *raw)
{
	if (!raw->entries || !raw->names || !raw->names_size || raw->names[raw->names_size - 1])
		return;
	uint32_t unit = 0;

	for (uint64_t i = 0; i < raw->count; i++) {
		Elf64_Sym entry;

		memcpy(&entry, raw->entries + i * sizeof(entry), sizeof(entry));
		int type = ELF64_ST_TYPE(entry.st_info);

		unit += type == STT_FILE;
		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry.st_shndx == SHN_UNDEF ||
		    entry.st_name >= raw->names_size || !raw->names[entry.st_name])
			continue;
		const struct address_range *code = elf_file_code_at(file, entry.st_value);

		if (code && entry.st_size <= code->end - entry.st_value)
			VECTOR_PUSH(&table->list,
				    (struct symbol){
					    raw->names + entry.st_name, entry.st_value,
					    entry.st_size, symbol_binding_of(entry.st_info),
					    ELF64_ST_BIND(entry.st_info) == STB_LOCAL ? unit : 0 });
	}
}

static void add_dynamic_symbols(struct symbol_table *table, struct elf_file *file)
{
	struct raw_table raw = { .count = dynamic_symbol_count(file) };
	uint64_t entries, names;

	if (!dynamic_value(file, DT_SYMTAB, &entries) || !dynamic_value(file, DT_STRTAB, &names) ||
	    !dynamic_value(file, DT_STRSZ, &raw.names_size))
		return;
	raw.entries = elf_file_bytes(file, entries, raw.count * sizeof(Elf64_Sym));
	raw.names = (const char *)elf_file_bytes(file, names, raw.names_size);
	add_symbols(table, file, &raw);
}

static bool add_full_table(struct symbol_table *table, const struct elf_file *file, Elf *elf)
{
	Elf_Scn *section = elf ? elf_section_named(elf, ".symtab") : NULL;
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header))
		return false;
	Elf_Data *entries = elf_getdata(section, NULL);
	Elf_Data *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);

	if (!entries || !names)
		return false;
	add_symbols(table, file,
		    &(struct raw_table){ entries->d_buf, names->d_buf,
					 entries->d_size / sizeof(Elf64_Sym), names->d_size });
	return true;
}

void symbol_table_init(struct symbol_table *table, struct elf_file *file, enum symbol_scope scope)
{
	*table = (struct symbol_table){ 0 };
	add_dynamic_symbols(table, file);
	if (scope == SYMBOLS_EXPORTED || add_full_table(table, file, file->contents->elf) ||
	    add_full_table(table, file, debug_file_installed(file)) ||
	    add_full_table(table, file, mini_debug_of(file)))
		return;
	if (scope == SYMBOLS_ALL)
		add_full_table(table, file, debug_file_of(file));
}

void symbol_table_deinit(struct symbol_table *table)
{
	VECTOR_DEINIT(&table->list);
}
