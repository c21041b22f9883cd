// A function's arguments and result, from DWARF, and where they are at its entry and its returns.
#pragma once

#include "base/value.h"
#include "symbols/elf/elf_file.h"

enum place_kind {
	PLACE_UNKNOWN,
	PLACE_REGISTER, // `where` is DWARF's number: an argument or result register of the ABI
	PLACE_STACK,    // `where` counts bytes from the return address
};

struct place {
	enum place_kind kind;
	uint64_t where;
};

struct located_signature {
	struct signature signature; // its names last as long as the file
	struct place *places;       // one for each field
	VECTOR(char *) made_names;
};

struct function_symbol {
	const char *name;
	uint64_t address;
	bool is_local; // so the compiler was free to change how it is called
};

// Returns NULL if DWARF does not describe the function's parameters.
struct located_signature *located_signature_create(struct elf_file *file,
						   struct function_symbol symbol);
void located_signature_destroy(struct located_signature *located);
