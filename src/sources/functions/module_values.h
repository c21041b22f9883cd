// What is captured in one file's allocators and for --args, and how a captured record becomes
// values.
#pragma once

#include "base/cursor.h"
#include "patch/plan.h"
#include "probe/stub_abi.h"
#include "symbols/dwarf/signature.h"

// All zeroes if none of the file's functions wants values. Both arrays go by planned function.
struct module_values {
	struct located_signature **signatures; // NULL where there is none
	struct function_recipes *recipes;
	size_t count;
	uint64_t stub_size;     // of the plan's stubs with the recipes
	VECTOR(char *) notices; // on what cannot be shown
};

void module_values_init(struct module_values *values, struct elf_file *file,
			const struct patch_plan *plan);
void module_values_deinit(struct module_values *values);

// NULL if the function has none.
const struct signature *module_values_signature(const struct module_values *values,
						size_t function);

// Packs what follows the site's word in a RECORD_VALUES. False if the site cannot have written it.
bool module_values_unpack(const struct module_values *values, size_t function, enum site_kind kind,
			  struct cursor record, struct buffer *entries);
