// Languages whose runtimes rely on where their code runs, or on how much stack it uses.
#pragma once

#include "symbols/functions.h"

struct runtimes {
	bool has_go, has_ocaml;
	bool has_ada; // which turns any fault into an exception
};

struct runtimes runtimes_of(struct elf_file *file, const struct function_table *functions);

// Why its runtime would not survive a patch of this function, or NULL.
const char *runtime_hazard(struct runtimes runtimes, const struct function *function);
