// Reads DWARF entries, which may be damaged or refer to each other in circles.
#pragma once

#include <dwarf.h>

#include "symbols/dwarf/source_index.h"

enum {
	DIE_LINKS_MAX = 32, // in any chain of references
};

struct die {
	const struct source_index *index;
	Dwarf_Die entry;
};

#define DIE_FOR_EACH_CHILD(child, parent)                                                          \
	for (struct die child, *more_##child = die_first_child(parent, &(child)); more_##child;    \
	     more_##child = die_next_sibling(&(child)))

// These two return NULL at the end.
struct die *die_first_child(struct die parent, struct die *child);
struct die *die_next_sibling(struct die *die);

int die_tag(struct die die);
bool die_has(struct die die, unsigned name);
bool die_same(struct die a, struct die b);
bool die_unit(struct die die, struct die *unit);

// These read the entry's own attributes.
bool die_follow(struct die die, unsigned name, struct die *target);
uint64_t die_number(struct die die, unsigned name, uint64_t otherwise);
const char *die_text(struct die die, unsigned name);

// The entry, or else the nearest of its abstract origins and specifications, that has the
// attribute. If none has, the last of them.
struct die die_owner(struct die die, unsigned name);

// These three look through `die_owner`.
bool die_flag(struct die die, unsigned name);
const char *die_name(struct die die);
// Goes past typedefs and qualifiers. False for void, and for a type that cannot be read.
bool die_type(struct die die, struct die *type);

bool die_is_void(struct die die);
