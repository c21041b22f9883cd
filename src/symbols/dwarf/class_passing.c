#include "symbols/dwarf/class_passing.h"

#include <string.h>

struct special_members {
	bool non_trivial, uncertain;
	bool usable_copier;    // a copy or move constructor that is declared and not deleted
	bool implicit_is_gone; // the copy constructor is deleted, outright or by a move member
};

// Returns the tag of the reference by which the method first takes its own class, or 0.
static int own_reference(struct die method, struct die type, size_t *parameters)
{
	struct die reference, target;
	int tag = 0;

	DIE_FOR_EACH_CHILD(child, method) {
		if (die_tag(child) != DW_TAG_formal_parameter || die_flag(child, DW_AT_artificial))
			continue;
		if (++*parameters == 1 && die_type(child, &reference) &&
		    die_type(reference, &target) && die_same(target, type))
			tag = die_tag(reference);
	}
	return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ? tag : 0;
}

static bool names_constructor(const char *name, struct die type)
{
	const char *class_name = die_name(type) ?: "";
	size_t length = strcspn(class_name, "<");

	return strlen(name) == length && strncmp(name, class_name, length) == 0;
}

static void note_method(struct special_members *found, struct die method, struct die type)
{
	const char *name = die_name(method) ?: "";
	bool deleted = die_flag(method, DW_AT_deleted);
	bool provided = !deleted && !die_flag(method, DW_AT_artificial) &&
			die_number(method, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class;
	size_t parameters = 0;
	int reference = own_reference(method, type, &parameters);

	if (name[0] == '~') {
		found->non_trivial |= provided;
	} else if (strcmp(name, "operator=") == 0) {
		found->implicit_is_gone |= reference == DW_TAG_rvalue_reference_type &&
					   !die_flag(method, DW_AT_artificial);
	} else if (reference && names_constructor(name, type) && parameters > 1) {
		found->uncertain = true; // it copies if the others have defaults, which DWARF omits
	} else if (reference && names_constructor(name, type)) {
		found->non_trivial |= provided;
		*(deleted ? &found->implicit_is_gone : &found->usable_copier) = true;
	}
}

enum class_passing class_passing_of(struct die type)
{
	struct special_members found = { 0 };

	if (die_has(type, DW_AT_calling_convention))
		return die_number(type, DW_AT_calling_convention, 0) == DW_CC_pass_by_reference
			       ? CLASS_BY_POINTER
			       : CLASS_BY_VALUE;
	if (die_flag(type, DW_AT_declaration))
		return CLASS_UNCERTAIN;
	DIE_FOR_EACH_CHILD(child, type) {
		found.non_trivial |= die_number(child, DW_AT_virtuality, 0) != DW_VIRTUALITY_none;
		if (die_tag(child) == DW_TAG_subprogram)
			note_method(&found, child, type);
	}
	if (found.non_trivial || (found.implicit_is_gone && !found.usable_copier))
		return CLASS_BY_POINTER;
	return found.uncertain ? CLASS_UNCERTAIN : CLASS_BY_VALUE;
}
