#include "symbols/dwarf/signature.h"

#include <string.h>

#include "base/memory.h"
#include "symbols/dwarf/places.h"

enum {
	// One field is the result, and one stands for whatever else is passed.
	PARAMETERS_MAX = SIGNATURE_FIELDS_MAX - 2,
	PADDING_MAX = 64,
};

typedef VECTOR(struct die) die_list;

static void die_list_deinit(die_list *list)
{
	VECTOR_DEINIT(list);
}

static struct die original_of(struct die die)
{
	for (int i = 0; i < DIE_LINKS_MAX && die_follow(die, DW_AT_abstract_origin, &die); i++)
		continue;
	return die;
}

static void add_parameter(die_list *list, struct die die)
{
	if (die_tag(die) == DW_TAG_formal_parameter)
		VECTOR_PUSH(list, die);
}

// Returns whether the function is variadic.
static bool list_parameters(struct die function, die_list *list)
{
	bool variadic = false;

	DIE_FOR_EACH_CHILD(child, function) {
		variadic |= die_tag(child) == DW_TAG_unspecified_parameters;
		add_parameter(list, child);
		if (die_tag(child) == DW_TAG_GNU_formal_parameter_pack)
			DIE_FOR_EACH_CHILD(packed, child)
				add_parameter(list, packed);
	}
	return variadic;
}

static struct parameter find_concrete(struct die declared, const die_list *concrete)
{
	VECTOR_FOR_EACH(candidate, concrete)
		if (die_same(original_of(*candidate), declared))
			return (struct parameter){ declared, *candidate, true };
	return (struct parameter){ declared };
}

// gcc describes all variants of a constructor at once, with parameters that only some of them take.
static bool is_for_another_variant(const struct parameter *parameter)
{
	const char *name = die_name(parameter->declared) ?: "";

	return !parameter->is_present &&
	       (strcmp(name, "__in_chrg") == 0 || strcmp(name, "__vtt_parm") == 0);
}

// A copy of an inlined function may list its parameters in any order, and leave some out.
static void gather_parameters(struct described_function *function)
{
	CLEANUP(die_list_deinit) die_list declared = { 0 }, concrete = { 0 };

	function->takes_more = list_parameters(original_of(function->die), &declared);
	list_parameters(function->die, &concrete);
	VECTOR_FOR_EACH(die, &declared) {
		struct parameter parameter = find_concrete(*die, &concrete);

		if (function->parameters.count == PARAMETERS_MAX) {
			function->takes_more = true;
			break;
		}
		if (!is_for_another_variant(&parameter))
			VECTOR_PUSH(&function->parameters, parameter);
	}
}

// With -g1 or -gline-tables-only, every function looks like `void f()`.
static bool describes_types(struct die function)
{
	struct die unit;

	if (die_flag(function, DW_AT_prototyped))
		return true;
	if (!die_unit(original_of(function), &unit))
		return false;
	DIE_FOR_EACH_CHILD(child, unit)
		if (die_tag(child) == DW_TAG_base_type || die_tag(child) == DW_TAG_pointer_type ||
		    die_tag(child) == DW_TAG_imported_unit)
			return true;
	return false;
}

// Returns the size of an instruction at `address` that changes no register, or 0.
static size_t idle_size(struct elf_file *file, uint64_t address)
{
	static const struct {
		const char *start;
		size_t size;
	} idle[] = {
		{ "\xf3\x0f\x1e\xfa", 4 },      // endbr64
		{ "\xeb\x09\x66\x0f\x1f", 11 }, // an XRay sled
		{ "\x90", 1 },
		{ "\x0f\x1f\x44", 5 },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(idle); i++) {
		const uint8_t *code = elf_file_bytes(file, address, idle[i].size);

		if (code && memcmp(code, idle[i].start, strlen(idle[i].start)) == 0)
			return idle[i].size;
	}
	return 0;
}

static uint64_t body_of(struct elf_file *file, uint64_t entry)
{
	uint64_t address = entry;

	for (size_t size; address - entry < PADDING_MAX && (size = idle_size(file, address));)
		address += size;
	return address;
}

static bool describe_function(struct elf_file *file, struct described_function *function)
{
	struct source_index *index = source_index_of(file);
	struct die *die = &function->die;
	bool is_thunk = strncmp(function->symbol.name, "_ZT", 3) == 0;
	Dwarf_Addr base, start, end;

	die->index = index;
	if (is_thunk || !source_index_function(index, function->symbol.address, &die->entry) ||
	    dwarf_ranges(&die->entry, 0, &base, &start, &end) <= 0 ||
	    start != function->symbol.address || !die_unit(*die, &function->unit) ||
	    die_has(original_of(*die), DW_AT_abstract_origin) ||
	    die_number(function->unit, DW_AT_language, 0) == DW_LANG_Mips_Assembler)
		return false;
	function->body = body_of(file, start);
	gather_parameters(function);
	return function->parameters.count || !die_is_void(*die) || describes_types(*die);
}

static enum value_kind base_kind(struct die type)
{
	uint64_t size = die_number(type, DW_AT_byte_size, 0);

	if (size == 0 || size > sizeof(uint64_t))
		return VALUE_OPAQUE;
	if (size == 1 && strcmp(die_name(type) ?: "", "char") == 0)
		return VALUE_CHAR;
	switch (die_number(type, DW_AT_encoding, 0)) {
	case DW_ATE_boolean:
		return VALUE_BOOL;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return VALUE_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		return VALUE_UNSIGNED;
	case DW_ATE_float:
		return size == sizeof(float) || size == sizeof(double) ? VALUE_FLOAT : VALUE_OPAQUE;
	default:
		return VALUE_OPAQUE;
	}
}

static void describe_enumeration(struct field *field, struct die type)
{
	VECTOR(struct enumerator) found = { 0 };
	struct die base;
	bool is_unsigned = die_type(type, &base) && base_kind(base) != VALUE_SIGNED &&
			   base_kind(base) != VALUE_CHAR;

	field->kind = is_unsigned ? VALUE_UNSIGNED : VALUE_SIGNED;
	DIE_FOR_EACH_CHILD(child, type)
		if (die_tag(child) == DW_TAG_enumerator && die_name(child) &&
		    found.count < ENUMERATORS_MAX)
			VECTOR_PUSH(
				&found,
				(struct enumerator){
					field_bits(field, die_number(child, DW_AT_const_value, 0)),
					die_name(child) });
	field->enumerators = found.items;
	field->enumerator_count = (uint32_t)found.count;
}

static struct field field_of(struct die typed, const char *name)
{
	struct field field = { name, VALUE_OPAQUE };
	struct die type, target;

	if (!die_type(typed, &type))
		return (struct field){ name, die_is_void(typed) ? VALUE_VOID : VALUE_OPAQUE };
	int tag = die_tag(type);
	uint64_t size = die_number(type, DW_AT_byte_size, 0);

	field.size = size <= sizeof(uint64_t) ? (uint8_t)size : 0;
	if (tag == DW_TAG_base_type)
		field.kind = base_kind(type);
	else if (tag == DW_TAG_enumeration_type && field.size)
		describe_enumeration(&field, type);
	else if (tag == DW_TAG_pointer_type && die_type(type, &target) &&
		 die_tag(target) == DW_TAG_base_type && base_kind(target) == VALUE_CHAR)
		field = (struct field){ name, VALUE_STRING, sizeof(uint64_t) };
	else if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
		 tag == DW_TAG_rvalue_reference_type)
		field = (struct field){ name, VALUE_POINTER, sizeof(uint64_t) };
	return field;
}

// Names become keys, so one that is missing or taken gets the argument's position.
static const char *unique_name(struct located_signature *located, const char *name)
{
	const struct signature *signature = &located->signature;
	bool usable = name && *name;

	for (uint32_t i = FIRST_ARGUMENT_FIELD; usable && i < signature->count; i++)
		usable = strcmp(signature->fields[i].name, name) != 0;
	if (usable)
		return name;
	return *VECTOR_PUSH(&located->made_names, xasprintf("%s#%u", name ?: "", signature->count));
}

static void add_field(struct located_signature *located, struct field field)
{
	struct signature *signature = &located->signature;

	if (field.kind == VALUE_OPAQUE || field.kind == VALUE_VOID)
		located->places[signature->count].kind = PLACE_UNKNOWN;
	signature->fields[signature->count++] = field;
}

static void described_function_deinit(struct described_function *function)
{
	VECTOR_DEINIT(&function->parameters);
}

struct located_signature *located_signature_create(struct elf_file *file,
						   struct function_symbol symbol)
{
	CLEANUP(described_function_deinit) struct described_function function = { symbol };

	if (!describe_function(file, &function))
		return NULL;
	struct located_signature *located = NEW(struct located_signature);
	size_t count = FIRST_ARGUMENT_FIELD + function.parameters.count + function.takes_more;

	located->signature.fields = xcalloc(count, sizeof(struct field));
	located->places = xcalloc(count, sizeof(struct place));
	places_find(&function, located->places);
	add_field(located, field_of(function.die, ""));
	VECTOR_FOR_EACH(parameter, &function.parameters)
		add_field(located, field_of(parameter->declared,
					    unique_name(located, die_name(parameter->declared))));
	if (function.takes_more)
		add_field(located, (struct field){ "...", VALUE_OPAQUE });
	return located;
}

void located_signature_destroy(struct located_signature *located)
{
	for (uint32_t i = 0; i < located->signature.count; i++)
		free(located->signature.fields[i].enumerators);
	VECTOR_FOR_EACH(name, &located->made_names)
		free(*name);
	VECTOR_DEINIT(&located->made_names);
	free(located->signature.fields);
	free(located->places);
	free(located);
}
