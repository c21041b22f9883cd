// Builds a kernel_symbols from any source. Only this folder and its tests see it.
#pragma once

#include "base/buffer.h"
#include "symbols/kernel/symbols.h"

#define KERNEL_PAGE_SIZE UINT64_C(4096)
// No symbol lies at or past this, so rounding one's address up to a page never wraps.
#define KERNEL_ADDRESS_LIMIT (UINT64_MAX - 2 * KERNEL_PAGE_SIZE + 1)

static inline uint64_t kernel_page_start(uint64_t address)
{
	return address & ~(KERNEL_PAGE_SIZE - 1);
}

static inline uint64_t kernel_page_end(uint64_t address)
{
	return kernel_page_start(address) + KERNEL_PAGE_SIZE;
}

struct kernel_symbols_details {
	struct buffer names, module_names; // what the symbols and modules point into
	// A hash table of names. Both arrays hold an index in the list plus one, or 0 for none.
	uint32_t *first_named, *next_named;
	size_t slot_count;
};

bool kernel_name_is_padding(const char *name);
// Every module has these as second names for the functions that start and end it.
bool kernel_name_is_module_alias(const char *name);

// An empty table, but for the kernel's own module.
struct kernel_symbols *kernel_table_new(void);

// `name` must point into the table's `names`. `size` is 0 if it is not known.
void kernel_table_add(struct kernel_symbols *symbols, uint32_t module, const char *name,
		      uint64_t address, uint64_t size, bool is_code);

// Sorts, sizes and indexes. Until then a module's `start` and `size` are those of /proc/modules.
void kernel_table_finish(struct kernel_symbols *symbols);

// The steps of `kernel_table_finish` that have files of their own.
void kernel_table_measure(struct kernel_symbols *symbols);
void kernel_table_index(struct kernel_symbols *symbols);

// Takes over the text of both files. `folder` names them in errors.
struct error *kallsyms_parse(const char *folder, struct buffer *kallsyms, struct buffer *modules,
			     struct kernel_symbols **symbols);

// Fails if a module has come, gone or moved since FOLDER/modules had the text `before`.
struct error *kernel_modules_check_unchanged(const char *folder, const struct buffer *before);
