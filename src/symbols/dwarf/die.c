#include "symbols/dwarf/die.h"

struct die *die_first_child(struct die parent, struct die *child)
{
	child->index = parent.index;
	return dwarf_child(&parent.entry, &child->entry) == 0 ? child : NULL;
}

struct die *die_next_sibling(struct die *die)
{
	return dwarf_siblingof(&die->entry, &die->entry) == 0 ? die : NULL;
}

int die_tag(struct die die)
{
	return dwarf_tag(&die.entry);
}

bool die_has(struct die die, unsigned name)
{
	return dwarf_hasattr(&die.entry, name);
}

bool die_same(struct die a, struct die b)
{
	return a.entry.addr == b.entry.addr;
}

bool die_unit(struct die die, struct die *unit)
{
	unit->index = die.index;
	return dwarf_diecu(&die.entry, &unit->entry, NULL, NULL) != NULL;
}

bool die_follow(struct die die, unsigned name, struct die *target)
{
	Dwarf_Attribute attribute;
	struct die found = { die.index };

	if (!source_index_attribute(die.index, &die.entry, name, &attribute) ||
	    !dwarf_formref_die(&attribute, &found.entry))
		return false;
	*target = found;
	return true;
}

uint64_t die_number(struct die die, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_attr(&die.entry, name, &attribute) && !dwarf_formudata(&attribute, &number)
		       ? number
		       : otherwise;
}

const char *die_text(struct die die, unsigned name)
{
	Dwarf_Attribute attribute;

	return source_index_attribute(die.index, &die.entry, name, &attribute)
		       ? dwarf_formstring(&attribute)
		       : NULL;
}

struct die die_owner(struct die die, unsigned name)
{
	for (int i = 0; i < DIE_LINKS_MAX && !die_has(die, name); i++)
		if (!die_follow(die, DW_AT_abstract_origin, &die) &&
		    !die_follow(die, DW_AT_specification, &die))
			break;
	return die;
}

bool die_flag(struct die die, unsigned name)
{
	struct die owner = die_owner(die, name);
	Dwarf_Attribute attribute;
	bool flag;

	return dwarf_attr(&owner.entry, name, &attribute) && !dwarf_formflag(&attribute, &flag) &&
	       flag;
}

const char *die_name(struct die die)
{
	return die_text(die_owner(die, DW_AT_name), DW_AT_name);
}

static bool is_alias(int tag)
{
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type;
}

// Moves to the type. If there is none, it stops at the last entry on the way.
static bool walk_to_type(struct die *die)
{
	for (int i = 0; i < DIE_LINKS_MAX; i++) {
		*die = die_owner(*die, DW_AT_type);
		if (!die_follow(*die, DW_AT_type, die))
			return false;
		die_follow(*die, DW_AT_signature, die);
		if (!is_alias(die_tag(*die)))
			return true;
	}
	return false;
}

bool die_type(struct die die, struct die *type)
{
	*type = die;
	return walk_to_type(type);
}

bool die_is_void(struct die die)
{
	return !walk_to_type(&die) && !die_has(die, DW_AT_type) &&
	       !die_has(die, DW_AT_abstract_origin) && !die_has(die, DW_AT_specification);
}
