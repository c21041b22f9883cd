// The kernel's symbols as one table in address order: its own, its modules' and its BPF programs'.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/vector.h"

#define KERNEL_OWN_MODULE "vmlinux"

enum kernel_module_kind {
	KERNEL_MODULE_OWN, // the kernel itself, which is always the first
	KERNEL_MODULE_LOADED,
	KERNEL_MODULE_GENERATED, // BPF programs and trampolines, and the like
};

struct kernel_module {
	const char *name;
	enum kernel_module_kind kind;
	uint64_t start, size;
};

struct kernel_symbol {
	uint64_t address, size;
	const char *name;
	uint32_t module; // indexes the table's modules
	bool is_code;
	bool is_duplicate; // another symbol of code, at another address, has the same name
};

struct kernel_symbols {
	VECTOR(struct kernel_symbol) list; // aliases follow the best name for their address
	VECTOR(struct kernel_module) modules;
	struct kernel_symbols_details *details;
};

// Reads `kallsyms` and `modules` in a folder: /proc, or a saved kcore_dir.
struct error *kernel_symbols_read(const char *folder, struct kernel_symbols **symbols);
void kernel_symbols_destroy(struct kernel_symbols *symbols);
DEFINE_AUTO_DESTROY(kernel_symbols)

// The symbol that covers `address`, or NULL.
const struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *symbols,
						uint64_t address);

// The first with that name after `previous`, which may be NULL; or NULL.
const struct kernel_symbol *kernel_symbols_named(const struct kernel_symbols *symbols,
						 const char *name,
						 const struct kernel_symbol *previous);
