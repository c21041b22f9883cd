// Where the members of a type lie, from DWARF that may be damaged or refer to itself.
#pragma once

#include "symbols/dwarf/die.h"

struct member {
	const char *name;
	uint64_t offset, size; // a bit-field has all the bytes that it touches
	struct die type;
	bool has_type;
};

typedef VECTOR(struct member) member_list;

// As `die_type`, and also past _Atomic.
bool layout_type(struct die typed, struct die *type);

// 0 if it is not known.
uint64_t type_size(struct die type);

// Goes from an array to its elements' type, and returns how many dimensions it passed; 0 for any
// other type.
unsigned type_elements(struct die type, struct die *element);

// Adds the members of a structure, class or union of `size` bytes, with those of its bases and its
// anonymous members. A virtual base has no fixed place, and is left out.
void type_members(struct die type, uint64_t size, member_list *members);
