// Finds functions in the BTF of the kernel and of its modules. Each is read when first needed.
#pragma once

#include "base/map.h"
#include "base/vector.h"

#define KERNEL_BTF_FOLDER "/sys/kernel/btf"

struct module_btf {
	char *name;
	struct btf *btf;      // NULL if it has none
	int fd;               // of a module's object in the kernel, or -1
	struct map functions; // the hash of a name, to its id; or to 0 if it has several
};

struct btf_index {
	const char *folder;
	VECTOR(struct module_btf *) modules;
};

// The result lasts as long as the index.
const struct module_btf *btf_index_module(struct btf_index *index, const char *module);
void btf_index_deinit(struct btf_index *index);

// Returns 0 unless it describes exactly one function of that name.
uint32_t module_btf_function(const struct module_btf *module, const char *name);
