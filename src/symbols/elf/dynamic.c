#include "symbols/elf/dynamic.h"

#include <string.h>

#include "symbols/elf/elf_contents.h"

// Older C libraries do not name the tags of packed relocations.
enum {
	TAG_RELR_SIZE = 35,
	TAG_RELR = 36
};

static bool load(struct elf_file *file, uint64_t address, void *value, size_t size)
{
	const uint8_t *bytes = elf_file_bytes(file, address, size);

	if (bytes)
		memcpy(value, bytes, size);
	return bytes != NULL;
}

bool dynamic_value(struct elf_file *file, int64_t tag, uint64_t *value)
{
	const GElf_Phdr *segment = &file->contents->dynamic;
	Elf64_Dyn entry;

	for (uint64_t at = 0; at + sizeof(entry) <= segment->p_filesz; at += sizeof(entry)) {
		if (!load(file, segment->p_vaddr + at, &entry, sizeof(entry)) ||
		    entry.d_tag == DT_NULL)
			break;
		if (entry.d_tag == tag) {
			*value = entry.d_un.d_val;
			return true;
		}
	}
	return false;
}

// The last symbol ends the chain that starts latest.
static uint64_t count_by_gnu_hash(struct elf_file *file, uint64_t table)
{
	struct {
		uint32_t buckets, first_symbol, filter_words, filter_shift;
	} header;
	uint64_t last = 0;
	uint32_t word;

	if (!load(file, table, &header, sizeof(header)))
		return 0;
	uint64_t at = table + sizeof(header) + header.filter_words * sizeof(uint64_t);

	for (uint32_t i = 0; i < header.buckets; i++, at += sizeof(word)) {
		if (!load(file, at, &word, sizeof(word)))
			return 0;
		last = word > last ? word : last;
	}
	if (last < header.first_symbol)
		return header.first_symbol;
	for (; load(file, at + (last - header.first_symbol) * sizeof(word), &word, sizeof(word));
	     last++)
		if (word & 1)
			return last + 1;
	return 0;
}

uint64_t dynamic_symbol_count(struct elf_file *file)
{
	uint64_t table;
	uint32_t count;

	if (dynamic_value(file, DT_HASH, &table) &&
	    load(file, table + sizeof(count), &count, sizeof(count)))
		return count;
	return dynamic_value(file, DT_GNU_HASH, &table) ? count_by_gnu_hash(file, table) : 0;
}

bool dynamic_has_text_relocations(struct elf_file *file)
{
	uint64_t value;

	return dynamic_value(file, DT_TEXTREL, &value) ||
	       (dynamic_value(file, DT_FLAGS, &value) && (value & DF_TEXTREL));
}

static uint64_t relocated_value(struct elf_file *file, uint64_t symbols, const Elf64_Rela *entry)
{
	Elf64_Sym symbol;

	if (ELF64_R_TYPE(entry->r_info) == R_X86_64_RELATIVE)
		return (uint64_t)entry->r_addend;
	if (ELF64_R_TYPE(entry->r_info) == R_X86_64_64 && symbols &&
	    load(file, symbols + ELF64_R_SYM(entry->r_info) * sizeof(symbol), &symbol,
		 sizeof(symbol)) &&
	    symbol.st_shndx != SHN_UNDEF)
		return symbol.st_value + (uint64_t)entry->r_addend;
	return 0;
}

static void find_explicit(struct relocations *found, struct elf_file *file,
			  struct address_range range)
{
	uint64_t table, size, symbols = 0;
	Elf64_Rela entry;

	dynamic_value(file, DT_SYMTAB, &symbols);
	if (!dynamic_value(file, DT_RELA, &table) || !dynamic_value(file, DT_RELASZ, &size))
		return;
	for (uint64_t at = 0; at < size && load(file, table + at, &entry, sizeof(entry));
	     at += sizeof(entry))
		if (address_range_holds(range, entry.r_offset))
			VECTOR_PUSH(&found->list,
				    (struct relocation){ entry.r_offset,
							 relocated_value(file, symbols, &entry) });
}

// An even entry is an address. An odd one is a bitmap of the 63 words that come next.
static void find_packed(struct relocations *found, struct elf_file *file,
			struct address_range range)
{
	uint64_t table, size, entry, next = 0;

	if (!dynamic_value(file, TAG_RELR, &table) || !dynamic_value(file, TAG_RELR_SIZE, &size))
		return;
	for (uint64_t at = 0; at < size && load(file, table + at, &entry, sizeof(entry));
	     at += sizeof(entry)) {
		bool is_bitmap = entry & 1;
		struct relocation word = { .address = is_bitmap ? next : entry };

		next = word.address + (is_bitmap ? 63 : 1) * sizeof(entry);
		for (uint64_t bits = is_bitmap ? entry >> 1 : 1; bits; bits >>= 1) {
			if ((bits & 1) && address_range_holds(range, word.address) &&
			    load(file, word.address, &word.value, sizeof(word.value)))
				VECTOR_PUSH(&found->list, word);
			word.address += sizeof(entry);
		}
	}
}

void relocations_find(struct relocations *found, struct elf_file *file, struct address_range range)
{
	find_explicit(found, file, range);
	find_packed(found, file, range);
}

void exported_addresses_find(struct relocations *found, struct elf_file *file)
{
	uint64_t at, count = dynamic_symbol_count(file);
	Elf64_Sym symbol;

	if (!dynamic_value(file, DT_SYMTAB, &at))
		return;
	for (; count-- && load(file, at, &symbol, sizeof(symbol)); at += sizeof(symbol))
		if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) != STT_TLS)
			VECTOR_PUSH(&found->list,
				    (struct relocation){ at + offsetof(Elf64_Sym, st_value),
							 symbol.st_value });
}

void relocations_deinit(struct relocations *relocations)
{
	VECTOR_DEINIT(&relocations->list);
}
