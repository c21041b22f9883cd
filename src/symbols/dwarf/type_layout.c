#include "symbols/dwarf/type_layout.h"

#include "base/numbers.h"

enum {
	NESTING_LIMIT = 16,
	ENTRIES_MAX = 1 << 14, // that are read for one type
};

bool layout_type(struct die typed, struct die *type)
{
	if (!die_type(typed, type))
		return false;
	return die_tag(*type) != DW_TAG_atomic_type || die_type(*type, type);
}

// 0 for a flexible array. The bounds are those of C unless they are stated.
static uint64_t length_of(struct die dimension)
{
	uint64_t upper = die_number(dimension, DW_AT_upper_bound, UINT64_MAX);

	if (upper == UINT64_MAX)
		return die_number(dimension, DW_AT_count, 0);
	return upper + 1 - die_number(dimension, DW_AT_lower_bound, 0);
}

static uint64_t element_count(struct die array)
{
	uint64_t count = 1;

	DIE_FOR_EACH_CHILD(child, array)
		if (die_tag(child) == DW_TAG_subrange_type &&
		    __builtin_mul_overflow(count, length_of(child), &count))
			return 0;
	return count;
}

static uint64_t own_size(struct die type)
{
	int tag = die_tag(type);
	uint8_t address_size = 0;
	Dwarf_Die unit;

	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	    tag == DW_TAG_rvalue_reference_type)
		dwarf_diecu(&type.entry, &unit, &address_size, NULL);
	return die_number(type, DW_AT_byte_size, address_size);
}

uint64_t type_size(struct die type)
{
	uint64_t count = 1, size;

	for (int depth = 0; die_tag(type) == DW_TAG_array_type && !own_size(type); depth++)
		if (depth == NESTING_LIMIT ||
		    __builtin_mul_overflow(count, element_count(type), &count) ||
		    !layout_type(type, &type))
			return 0;
	return __builtin_mul_overflow(count, own_size(type), &size) ? 0 : size;
}

unsigned type_elements(struct die type, struct die *element)
{
	unsigned dimensions = 0;

	if (die_tag(type) != DW_TAG_array_type || !layout_type(type, element))
		return 0;
	DIE_FOR_EACH_CHILD(child, type)
		dimensions += die_tag(child) == DW_TAG_subrange_type;
	return (unsigned)smaller(larger(dimensions, 1), NESTING_LIMIT);
}

// A union's members have no location, and before DWARF 3 a location is an expression.
static bool offset_of(struct die member, uint64_t *offset)
{
	Dwarf_Attribute location;
	Dwarf_Op *steps;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(&member.entry, DW_AT_data_member_location, &location) ||
	    !dwarf_formudata(&location, offset))
		return true;
	if (dwarf_getlocation(&location, &steps, &count) || count != 1 ||
	    steps->atom != DW_OP_plus_uconst)
		return false;
	*offset = steps->number;
	return true;
}

// The older attribute counts from the high end of the unit that holds the bits.
static void narrow_to_bits(struct die die, struct member *member)
{
	uint64_t bits = die_number(die, DW_AT_bit_size, 0);
	uint64_t first = 8 * member->offset + die_number(die, DW_AT_data_bit_offset, 0);

	if (die_has(die, DW_AT_bit_offset))
		first += 8 * die_number(die, DW_AT_byte_size, member->size) -
			 die_number(die, DW_AT_bit_offset, 0) - bits;
	member->offset = first / 8;
	member->size = (first % 8 + bits + 7) / 8;
	member->has_type = false;
}

static bool read_member(struct die die, struct member *member)
{
	int tag = die_tag(die);

	*member = (struct member){ tag == DW_TAG_member ? die_text(die, DW_AT_name) : NULL };
	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    die_has(die, DW_AT_declaration) || !offset_of(die, &member->offset))
		return false;
	member->has_type = layout_type(die, &member->type);
	member->size = member->has_type ? type_size(member->type) : 0;
	if (die_has(die, DW_AT_bit_size))
		narrow_to_bits(die, member);
	return true;
}

struct gathering {
	member_list *members;
	uint64_t size;
	size_t entries_left;
};

static void gather(struct gathering *gathering, struct die type, uint64_t base, int depth)
{
	int tag = die_tag(type);
	struct member member;

	if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type && tag != DW_TAG_union_type)
		return;
	DIE_FOR_EACH_CHILD(child, type) {
		if (!gathering->entries_left)
			return;
		gathering->entries_left--;
		if (!read_member(child, &member) || member.offset >= gathering->size - base)
			continue;
		member.offset += base;
		member.size = smaller(member.size, gathering->size - member.offset);
		if (member.name)
			VECTOR_PUSH(gathering->members, member);
		else if (member.has_type && depth < NESTING_LIMIT)
			gather(gathering, member.type, member.offset, depth + 1);
	}
}

// A flexible array, or a class that is described in another unit, reaches to the next member. An
// array of no length that shares its place with another member is a mere mark.
static void fill_size(struct member *member, const member_list *members, uint64_t end)
{
	VECTOR_FOR_EACH(other, members)
		if (other->offset > member->offset ||
		    (other != member && other->offset + other->size > member->offset))
			end = smaller(end, larger(other->offset, member->offset));
	member->size = end - member->offset;
}

void type_members(struct die type, uint64_t size, member_list *members)
{
	gather(&(struct gathering){ members, size, ENTRIES_MAX }, type, 0, 0);
	VECTOR_FOR_EACH(member, members)
		if (!member->size)
			fill_size(member, members, size);
}
