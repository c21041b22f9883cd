#include "symbols/dwarf/variables.h"

#include <string.h>

#include "base/memory.h"
#include "base/text_set.h"

enum {
	NESTING_LIMIT = 64
};

// Nearly all variables lie outside functions, whose insides are most of the DWARF.
enum pass {
	PASS_OUTSIDE_FUNCTIONS,
	PASS_EVERYWHERE,
	PASSES,
};

struct variable_index {
	const struct source_index *sources;
	enum pass pass;
	size_t next_unit;
	VECTOR(struct variable) defined;
	struct map of_address; // an index in `defined` plus 1
	struct text_set names;
	VECTOR(struct die) declared; // one for each name
};

struct variable_index *variable_index_create(struct elf_file *file)
{
	struct variable_index *index = NEW(struct variable_index);

	index->sources = source_index_of(file);
	return index;
}

void variable_index_destroy(struct variable_index *index)
{
	VECTOR_DEINIT(&index->defined);
	VECTOR_DEINIT(&index->declared);
	map_deinit(&index->of_address);
	text_set_deinit(&index->names);
	free(index);
}

static bool read_address(Dwarf_Attribute *location, const Dwarf_Op *step, uint64_t *address)
{
	Dwarf_Attribute indexed;

	*address = step->number;
	if (step->atom != DW_OP_addrx && step->atom != DW_OP_GNU_addr_index)
		return step->atom == DW_OP_addr;
	return !dwarf_getlocation_attr(location, step, &indexed) &&
	       !dwarf_formaddr(&indexed, address);
}

// Where clang packs variables together, it adds an offset. libdw keeps all that it parses, so the
// locations of locals are passed over by their first byte.
static bool fixed_address(struct die die, uint64_t *address)
{
	Dwarf_Attribute location;
	Dwarf_Block bytes;
	Dwarf_Op *steps;
	size_t count;

	if (!dwarf_attr(&die.entry, DW_AT_location, &location) ||
	    dwarf_formblock(&location, &bytes) || !bytes.length ||
	    (bytes.data[0] != DW_OP_addr && bytes.data[0] != DW_OP_addrx &&
	     bytes.data[0] != DW_OP_GNU_addr_index) ||
	    dwarf_getlocation(&location, &steps, &count) || !count ||
	    !read_address(&location, steps, address))
		return false;
	if (count == 2 && steps[1].atom == DW_OP_plus_uconst)
		*address += steps[1].number;
	else if (count != 1)
		return false;
	return true;
}

static void add(struct variable_index *index, struct die die, const struct die *function)
{
	uint64_t address;

	if (fixed_address(die, &address)) {
		uint64_t *known = map_insert(&index->of_address, address);

		if (!*known) {
			VECTOR_PUSH(
				&index->defined,
				(struct variable){ die, function ? die_name(*function) : NULL });
			*known = index->defined.count;
		}
	} else if (die_has(die, DW_AT_declaration) && die_has(die, DW_AT_external)) {
		const char *name = die_text(die, DW_AT_linkage_name) ?: die_text(die, DW_AT_name);

		if (name && text_set_add(&index->names, name) == index->declared.count)
			VECTOR_PUSH(&index->declared, die);
	}
}

static bool may_hold_variables(int tag, enum pass pass)
{
	if (tag == DW_TAG_namespace || tag == DW_TAG_module)
		return true;
	return pass == PASS_EVERYWHERE &&
	       (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
		tag == DW_TAG_structure_type || tag == DW_TAG_class_type);
}

static void search(struct variable_index *index, struct die scope, const struct die *function,
		   int depth)
{
	DIE_FOR_EACH_CHILD(child, scope) {
		int tag = die_tag(child);

		if (tag == DW_TAG_variable)
			add(index, child, function);
		else if (depth < NESTING_LIMIT && may_hold_variables(tag, index->pass))
			search(index, child, tag == DW_TAG_subprogram ? &child : function,
			       depth + 1);
	}
}

// False once all has been read.
static bool read_more(struct variable_index *index)
{
	struct die unit = { index->sources };

	if (index->pass == PASSES)
		return false;
	if (source_index_unit(index->sources, index->next_unit++, &unit.entry)) {
		search(index, unit, NULL, 0);
	} else {
		index->pass++;
		index->next_unit = 0;
	}
	return true;
}

bool variable_index_find(struct variable_index *index, uint64_t address, const char *symbol,
			 struct variable *found)
{
	const uint64_t *known;

	while (!(known = map_find(&index->of_address, address)) && read_more(index))
		continue;
	if (known) {
		*found = index->defined.items[*known - 1];
		return true;
	}
	uint32_t declared = text_set_find(&index->names, symbol);

	if (declared == NO_TEXT)
		return false;
	*found = (struct variable){ index->declared.items[declared] };
	return true;
}
