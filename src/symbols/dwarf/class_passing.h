// Whether the Itanium C++ ABI passes a class by a hidden pointer. clang's DWARF says so outright.
// gcc's does not, so there it follows from the special members.
#pragma once

#include "symbols/dwarf/die.h"

enum class_passing {
	CLASS_BY_VALUE, // if its bases and members are too
	CLASS_BY_POINTER,
	CLASS_UNCERTAIN,
};

enum class_passing class_passing_of(struct die type);
