#include "symbols/dwarf/sysv_class.h"

#include <string.h>

#include "symbols/dwarf/class_passing.h"

enum {
	WORD = 8,
	REGISTER_WORDS = 2,
	REGISTER_BYTES = REGISTER_WORDS * WORD,
	TYPES_VISITED_MAX = 1 << 14,
	DEPTH_MAX = 64,
};

// Where two share a word, the later of these wins.
enum word_class {
	WORD_EMPTY,
	WORD_VECTOR_REST,
	WORD_VECTOR,
	WORD_INTEGER,
};

struct layout {
	enum word_class words[REGISTER_WORDS];
	uint64_t alignment, declared_alignment;
	unsigned visited, depth, x87_values;
	bool uncertain, by_pointer, misaligned;
	bool misaligned_later; // in an array past its first element, where only clang looks
	bool declared_by_value;
};

static bool is_aggregate(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

// 0 if unknown.
static uint64_t scalar_size(struct die type)
{
	struct die target;

	switch (die_tag(type)) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_unspecified_type: // nullptr_t
		return WORD;
	case DW_TAG_ptr_to_member_type:
		return die_type(type, &target) && die_tag(target) == DW_TAG_subroutine_type
			       ? 2 * WORD
			       : WORD;
	default:
		return die_number(type, DW_AT_byte_size, 0);
	}
}

static void mark(struct layout *layout, uint64_t offset, uint64_t size, enum word_class class)
{
	for (uint64_t word = offset / WORD; word < REGISTER_WORDS && word * WORD < offset + size;
	     word++)
		if (class > layout->words[word])
			layout->words[word] = class;
}

static void align(struct layout *layout, uint64_t offset, uint64_t alignment)
{
	if (alignment > layout->alignment)
		layout->alignment = alignment;
	layout->misaligned |= alignment && offset % alignment;
}

static void align_as_declared(struct layout *layout, struct die die)
{
	uint64_t alignment = die_number(die, DW_AT_alignment, 1);

	align(layout, 0, alignment);
	if (alignment > layout->declared_alignment)
		layout->declared_alignment = alignment;
}

static void add_vector(struct layout *layout, uint64_t offset, uint64_t size)
{
	// Wider ones go by the instruction set that the unit was built for.
	layout->uncertain |= size != WORD && size != REGISTER_BYTES;
	align(layout, offset, size);
	mark(layout, offset, size, WORD_VECTOR_REST);
	mark(layout, offset, 1, WORD_VECTOR);
}

static void add_scalar(struct layout *layout, struct die type, uint64_t offset)
{
	uint64_t size = scalar_size(type), encoding = die_number(type, DW_AT_encoding, 0);
	bool is_real = encoding == DW_ATE_float || encoding == DW_ATE_decimal_float;

	layout->uncertain |= size == 0 || size > REGISTER_BYTES || encoding >= DW_ATE_lo_user;
	if (is_real && size == REGISTER_BYTES && strstr(die_name(type) ?: "", "128")) {
		add_vector(layout, offset, size);
	} else if (is_real && size == REGISTER_BYTES) {
		align(layout, offset, size);
		layout->x87_values++;
	} else if (is_real || encoding == DW_ATE_complex_float) {
		align(layout, offset, is_real ? size : size / 2);
		mark(layout, offset, size, WORD_VECTOR);
	} else {
		align(layout, offset, die_tag(type) == DW_TAG_ptr_to_member_type ? WORD : size);
		mark(layout, offset, size, WORD_INTEGER);
	}
}

static void add_type(struct layout *layout, struct die typed, uint64_t offset);

static uint64_t element_count(struct die array)
{
	uint64_t count = 1;

	DIE_FOR_EACH_CHILD(range, array)
		count *= die_number(range, DW_AT_count,
				    die_number(range, DW_AT_upper_bound, UINT64_MAX) + 1);
	return count;
}

static uint64_t size_of(struct die type)
{
	uint64_t count = 1;

	for (int i = 0; i < DIE_LINKS_MAX; i++) {
		if (die_tag(type) != DW_TAG_array_type)
			return count * scalar_size(type);
		count *= element_count(type);
		if (!die_type(type, &type))
			break;
	}
	return 0;
}

// NOLINTBEGIN(misc-no-recursion): types nest, and `add_type` bounds the depth
static void add_array(struct layout *layout, struct die array, uint64_t offset)
{
	uint64_t count = element_count(array), size = size_of(array);

	if (die_flag(array, DW_AT_GNU_vector)) {
		add_vector(layout, offset, size);
		return;
	}
	// Compilers disagree on small structs that end in a flexible array.
	layout->uncertain |= count == 0;
	if (count == 0)
		return;
	add_type(layout, array, offset);

	bool first_misaligned = layout->misaligned;

	for (uint64_t i = 1; i < count && i < REGISTER_BYTES; i++)
		if (offset + i * (size / count) < REGISTER_BYTES)
			add_type(layout, array, offset + i * (size / count));
	layout->misaligned_later |= layout->misaligned && !first_misaligned;
	layout->misaligned = first_misaligned;
}

static void add_member(struct layout *layout, struct die member, uint64_t base)
{
	uint64_t offset = die_number(member, DW_AT_data_member_location,
				     die_has(member, DW_AT_data_member_location) ? UINT64_MAX : 0);
	uint64_t bits = die_number(member, DW_AT_bit_size, 0);
	uint64_t first_bit = die_number(member, DW_AT_data_bit_offset, 0);

	layout->uncertain |= offset == UINT64_MAX;
	align_as_declared(layout, member);
	if (!bits)
		add_type(layout, member, base + offset);
	else if (die_has(member, DW_AT_data_bit_offset))
		mark(layout, base + first_bit / 8, (first_bit % 8 + bits + 7) / 8, WORD_INTEGER);
	else
		mark(layout, base + offset, die_number(member, DW_AT_byte_size, 1), WORD_INTEGER);
}

static void add_aggregate(struct layout *layout, struct die type, uint64_t offset)
{
	enum class_passing passing = class_passing_of(type);

	if (layout->depth == 1)
		layout->declared_by_value =
			passing == CLASS_BY_VALUE && die_has(type, DW_AT_calling_convention);
	layout->by_pointer |= passing == CLASS_BY_POINTER && !layout->declared_by_value;
	layout->uncertain |= passing == CLASS_UNCERTAIN;
	align_as_declared(layout, type);
	DIE_FOR_EACH_CHILD(child, type)
		if (die_tag(child) == DW_TAG_inheritance ||
		    (die_tag(child) == DW_TAG_member && !die_has(child, DW_AT_declaration)))
			add_member(layout, child, offset);
}

static void add_type(struct layout *layout, struct die typed, uint64_t offset)
{
	struct die type;

	if (layout->by_pointer)
		return;
	layout->depth++;
	if (layout->depth > DEPTH_MAX || ++layout->visited > TYPES_VISITED_MAX ||
	    !die_type(typed, &type))
		layout->uncertain = true;
	else if (is_aggregate(die_tag(type)))
		add_aggregate(layout, type, offset);
	else if (die_tag(type) == DW_TAG_array_type)
		add_array(layout, type, offset);
	else
		add_scalar(layout, type, offset);
	layout->depth--;
}
// NOLINTEND(misc-no-recursion)

static enum passing_way way_of(const struct layout *layout, uint64_t size)
{
	bool has_words = layout->words[0] || layout->words[1];

	if (layout->by_pointer)
		return PASSED_BY_POINTER;
	if (layout->uncertain)
		return PASSED_UNCERTAINLY;
	if (size > REGISTER_BYTES || layout->misaligned)
		return PASSED_IN_MEMORY;
	if (layout->misaligned_later)
		return PASSED_UNCERTAINLY;
	if (layout->x87_values)
		return has_words ? PASSED_UNCERTAINLY : PASSED_AS_X87;
	// A word with no member may be padding, or hold bit-fields that DWARF leaves out.
	if (size > 1 && (!layout->words[0] || (size > WORD && !layout->words[1])))
		return PASSED_UNCERTAINLY;
	return PASSED_IN_REGISTERS;
}

struct passing sysv_classify(struct die typed)
{
	struct layout layout = { .alignment = 1 };
	struct die type;

	if (!die_type(typed, &type))
		return (struct passing){ PASSED_UNCERTAINLY };
	add_type(&layout, typed, 0);

	uint64_t size = size_of(type);
	struct passing passing = { way_of(&layout, size), .size = size,
				   .alignment = layout.alignment };

	for (size_t i = 0; i < REGISTER_WORDS; i++) {
		passing.integers += layout.words[i] == WORD_INTEGER;
		passing.vectors +=
			layout.words[i] == WORD_VECTOR ||
			(layout.words[i] == WORD_VECTOR_REST && layout.words[0] == WORD_INTEGER);
	}
	// __int128; and packing, which DWARF does not record, hides a struct's true alignment.
	passing.stack_is_uncertain =
		layout.alignment > WORD &&
		(layout.misaligned || size % layout.alignment ||
		 (die_tag(type) == DW_TAG_base_type && passing.integers == REGISTER_WORDS));
	passing.may_be_packed =
		is_aggregate(die_tag(type)) && layout.alignment > layout.declared_alignment;
	return passing;
}
