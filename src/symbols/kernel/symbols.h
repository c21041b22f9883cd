// The kernel's symbols as one table in address order: its own, its modules' and its BPF programs'.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/vector.h"

#define KERNEL_OWN_MODULE "vmlinux"
#define KERNEL_LIVE_FOLDER "/proc"

enum kernel_module_kind {
	KERNEL_MODULE_OWN, // the kernel itself, which is always the first
	KERNEL_MODULE_LOADED,
	KERNEL_MODULE_GENERATED, // BPF programs and trampolines, and the like
};

struct kernel_module {
	const char *name;
	enum kernel_module_kind kind;
	uint64_t start, size; // of its text; both are 0 for generated code, which is scattered
};

// A run of addresses that may hold a module's code, and holds nothing else that has a symbol.
struct kernel_region {
	uint64_t start, end;
	uint32_t module;
};

// kallsyms has no sizes, so a symbol reaches to the next one. Where a hole may lie between the two,
// as after a module's last function, it stops at the end of its page.
struct kernel_symbol {
	uint64_t address, size;
	uint64_t stated_size; // by a vmlinux, or 0; it takes in the labels inside a function
	const char *name;
	uint32_t module;   // indexes the table's modules
	bool is_code;      // false also for padding (__pfx_, __cfi_) and for marks such as _etext
	bool is_duplicate; // another symbol of code, at another address, has the same name
	bool is_init;      // the kernel frees this code once it has booted
	bool is_clone;     // the compiler's copy or piece of a function: NAME.isra.0, NAME.cold
};

struct kernel_symbols {
	VECTOR(struct kernel_symbol) list; // aliases follow the best name for their address
	VECTOR(struct kernel_module) modules;
	VECTOR(struct kernel_region) regions; // in address order, and never overlapping
	struct kernel_symbols_details *details;
};

// Reads `kallsyms` and `modules` in a folder: /proc, or a saved kcore_dir. `modules` may be absent.
// Absolute and per-CPU symbols, whose values are no addresses, are left out.
struct error *kernel_symbols_read(const char *folder, struct kernel_symbols **symbols);
// The same for a copy of kallsyms alone, under any name.
struct error *kernel_symbols_read_file(const char *path, struct kernel_symbols **symbols);
void kernel_symbols_destroy(struct kernel_symbols *symbols);
DEFINE_AUTO_DESTROY(kernel_symbols)

// The symbol that covers `address`, or NULL.
const struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *symbols,
						uint64_t address);

// The same for a symbol of data, and not one by which the linker marks a section's bounds.
const struct kernel_symbol *kernel_symbols_variable(const struct kernel_symbols *symbols,
						    uint64_t address);

// The first with that name after `previous`, which may be NULL; or NULL.
const struct kernel_symbol *kernel_symbols_named(const struct kernel_symbols *symbols,
						 const char *name,
						 const struct kernel_symbol *previous);

// The region that holds `address`, or NULL.
const struct kernel_region *kernel_symbols_region(const struct kernel_symbols *symbols,
						  uint64_t address);
