#include "symbols/dwarf/places.h"

#include <string.h>

#include "base/memory.h"
#include "symbols/dwarf/sysv_class.h"

enum {
	WORD = 8,
	REGISTER_RAX = 0,
	REGISTER_XMM0 = 17,
	VECTOR_REGISTERS = 8,
	LANGUAGE_C_PLUS_PLUS_17 = 0x2a,
	LANGUAGE_C_PLUS_PLUS_20 = 0x2b,
	LANGUAGE_C17 = 0x2c,
};

static const uint8_t integer_registers[] = { 5, 4, 1, 2, 8, 9 }; // rdi, rsi, rdx, rcx, r8, r9

// What the arguments so far have used up.
struct allocation {
	size_t integers, vectors;
	uint64_t stack;
	bool lost, stack_lost;
};

static bool is_c(const struct described_function *function)
{
	uint64_t language = die_number(function->unit, DW_AT_language, 0);

	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == LANGUAGE_C17;
}

static bool is_c_plus_plus(const struct described_function *function)
{
	uint64_t language = die_number(function->unit, DW_AT_language, 0);

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == LANGUAGE_C_PLUS_PLUS_17 || language == LANGUAGE_C_PLUS_PLUS_20;
}

static bool is_by_gcc(const struct described_function *function)
{
	return strncmp(die_text(function->unit, DW_AT_producer) ?: "", "GNU ", 4) == 0;
}

// From DWARF 4 on, clang sets one of these on every function that it optimises.
static bool is_unoptimised_by_clang(const struct described_function *function)
{
	Dwarf_Half version = 0;
	Dwarf_Die root;

	dwarf_cu_die(function->die.entry.cu, &root, &version, NULL, NULL, NULL, NULL, NULL);
	return version >= 4 && !die_has(function->die, DW_AT_call_all_calls) &&
	       !die_has(function->die, DW_AT_GNU_all_call_sites) &&
	       strstr(die_text(function->unit, DW_AT_producer) ?: "", "clang version");
}

// gcc renames a function whose convention it changes, as in "f.isra.0". LLVM drops a local
// function's arguments, and its result, without any sign.
static bool follows_abi(const struct described_function *function)
{
	struct die owner = die_owner(function->die, DW_AT_calling_convention);

	if ((!is_c(function) && !is_c_plus_plus(function)) || strchr(function->symbol.name, '.') ||
	    die_number(owner, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
		return false;
	return !function->symbol.is_local || is_by_gcc(function) ||
	       is_unoptimised_by_clang(function);
}

static bool is_argument_register(uint64_t number)
{
	return (number >= REGISTER_XMM0 && number < REGISTER_XMM0 + VECTOR_REGISTERS) ||
	       (number < REGISTER_XMM0 &&
		memchr(integer_registers, (int)number, sizeof(integer_registers)));
}

struct expression {
	Dwarf_Op *operations;
	size_t count;
};

// Several entries may start at `address`, one for each statement that took no code, and the first
// is the state before them.
static struct expression expression_at(struct die die, unsigned name, uint64_t address)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	struct expression found;

	if (!dwarf_attr(&die.entry, name, &attribute))
		return (struct expression){ 0 };
	for (ptrdiff_t at = 0; (at = dwarf_getlocations(&attribute, at, &base, &start, &end,
							&found.operations, &found.count)) > 0;)
		if (start == address || (start < address && address < end))
			return found;
	return (struct expression){ 0 };
}

// clang's locations begin only after the function's sled or padding.
static struct expression entry_location(const struct described_function *function,
					const struct parameter *parameter)
{
	if (!parameter->is_present)
		return (struct expression){ 0 };
	struct expression found =
		expression_at(parameter->concrete, DW_AT_location, function->symbol.address);

	return found.count ? found
			   : expression_at(parameter->concrete, DW_AT_location, function->body);
}

static struct place register_place(unsigned atom, unsigned atom_of_first)
{
	if (atom < atom_of_first || !is_argument_register(atom - atom_of_first))
		return (struct place){ PLACE_UNKNOWN };
	return (struct place){ PLACE_REGISTER, atom - atom_of_first };
}

// A place in the function's own frame is filled only by its prologue, whatever DWARF claims.
static struct place stated_place(const struct described_function *function,
				 const struct parameter *parameter)
{
	struct expression base =
		expression_at(function->die, DW_AT_frame_base, function->symbol.address);
	struct expression location = entry_location(function, parameter);

	if (location.count != 1)
		return (struct place){ PLACE_UNKNOWN };
	if (location.operations->atom == DW_OP_fbreg && (int64_t)location.operations->number >= 0 &&
	    base.count == 1 && base.operations->atom == DW_OP_call_frame_cfa)
		return (struct place){ PLACE_STACK, location.operations->number + WORD };
	return register_place(location.operations->atom, DW_OP_reg0);
}

// The stated place, or else the register from which the parameter's value is computed.
static struct place source_place(const struct described_function *function,
				 const struct parameter *parameter)
{
	struct expression location = entry_location(function, parameter);
	struct place stated = stated_place(function, parameter);

	return stated.kind || !location.count
		       ? stated
		       : register_place(location.operations->atom, DW_OP_breg0);
}

static uint64_t round_up(uint64_t number, uint64_t unit)
{
	return (number + unit - 1) / unit * unit;
}

static struct place allocate_stack(struct allocation *used, struct passing passing)
{
	uint64_t offset =
		round_up(used->stack, passing.alignment > WORD ? passing.alignment : WORD);

	used->stack_lost |= passing.may_be_packed && offset != used->stack;
	used->stack = offset + round_up(passing.size, WORD);
	if (passing.stack_is_uncertain)
		*(passing.way == PASSED_IN_REGISTERS ? &used->lost : &used->stack_lost) = true;
	return (struct place){ used->stack_lost ? PLACE_UNKNOWN : PLACE_STACK, offset + WORD };
}

// The place is that of the argument's first word.
static struct place allocate(struct allocation *used, struct passing passing)
{
	struct place place = { PLACE_UNKNOWN };

	if (passing.way == PASSED_BY_POINTER)
		passing = (struct passing){ PASSED_IN_REGISTERS, .integers = 1, .size = WORD };
	used->lost |= passing.way == PASSED_UNCERTAINLY;
	if (used->lost)
		return place;
	if (passing.way != PASSED_IN_REGISTERS ||
	    used->integers + passing.integers > ARRAY_LENGTH(integer_registers) ||
	    used->vectors + passing.vectors > VECTOR_REGISTERS)
		return allocate_stack(used, passing);
	if (passing.integers + passing.vectors == 1)
		place = (struct place){ PLACE_REGISTER, passing.integers
								? integer_registers[used->integers]
								: REGISTER_XMM0 + used->vectors };
	used->integers += passing.integers;
	used->vectors += passing.vectors;
	return place;
}

static struct place allocate_result(const struct described_function *function,
				    struct allocation *used)
{
	if (die_is_void(function->die))
		return (struct place){ PLACE_UNKNOWN };
	struct passing passing = sysv_classify(function->die);

	used->lost = passing.way == PASSED_UNCERTAINLY;
	used->integers = passing.way == PASSED_IN_MEMORY || passing.way == PASSED_BY_POINTER;
	if (passing.way != PASSED_IN_REGISTERS)
		return (struct place){ PLACE_UNKNOWN };
	return (struct place){ PLACE_REGISTER, passing.integers ? REGISTER_RAX : REGISTER_XMM0 };
}

static bool same_place(struct place a, struct place b)
{
	return a.kind == b.kind && a.where == b.where;
}

static bool is_scalar(const struct parameter *parameter)
{
	struct die type;

	return die_type(parameter->declared, &type) &&
	       (die_tag(type) == DW_TAG_base_type || die_tag(type) == DW_TAG_pointer_type ||
		die_tag(type) == DW_TAG_reference_type || die_tag(type) == DW_TAG_enumeration_type);
}

// LLVM lets callers pass anything for an argument that is not used, even to a global function.
static bool may_be_left_out(const struct described_function *function,
			    const struct parameter *parameter)
{
	return !is_by_gcc(function) &&
	       (!parameter->is_present || !die_has(parameter->concrete, DW_AT_location));
}

// Without a prototype, a float is passed as a double.
static bool is_promoted(const struct described_function *function,
			const struct parameter *parameter)
{
	struct die type;

	return is_c(function) && !die_flag(function->die, DW_AT_prototyped) &&
	       die_type(parameter->declared, &type) &&
	       die_number(type, DW_AT_encoding, 0) == DW_ATE_float &&
	       die_number(type, DW_AT_byte_size, 0) < WORD;
}

// False if DWARF contradicts it, as for ms_abi, which gcc does not declare.
static bool place_by_abi(const struct described_function *function, struct place *places)
{
	struct allocation used = { 0 };

	places[RESULT_FIELD] = allocate_result(function, &used);
	places += FIRST_ARGUMENT_FIELD;
	VECTOR_FOR_EACH(parameter, &function->parameters) {
		struct place place = allocate(&used, sysv_classify(parameter->declared));
		struct place stated = stated_place(function, parameter);

		if (place.kind && stated.kind && is_scalar(parameter) && !same_place(place, stated))
			return false;
		if (may_be_left_out(function, parameter))
			place.kind = PLACE_UNKNOWN;
		*places++ = place.kind ? place : stated;
	}
	return true;
}

// Registers of one kind are given out in this order.
static size_t register_rank(uint64_t number)
{
	const uint8_t *found = memchr(integer_registers, (int)number, sizeof(integer_registers));

	return found ? (size_t)(found - integer_registers) : number;
}

static bool are_out_of_order(struct place earlier, struct place later)
{
	return earlier.kind == PLACE_REGISTER && later.kind == PLACE_REGISTER &&
	       (earlier.where < REGISTER_XMM0) == (later.where < REGISTER_XMM0) &&
	       register_rank(earlier.where) > register_rank(later.where);
}

// An assignment between parameters takes no code, so DWARF may give the state after it. The two
// then share a place, or with LLVM, which never reorders parameters, have swapped.
static void place_as_stated(const struct described_function *function, struct place *places,
			    bool trusts_stack)
{
	struct place sources[SIGNATURE_FIELDS_MAX];
	bool keeps_order = !is_by_gcc(function);

	places[RESULT_FIELD].kind = PLACE_UNKNOWN;
	places += FIRST_ARGUMENT_FIELD;
	for (size_t i = 0; i < function->parameters.count; i++) {
		places[i] = stated_place(function, &function->parameters.items[i]);
		sources[i] = source_place(function, &function->parameters.items[i]);
		if (places[i].kind == PLACE_STACK && !trusts_stack)
			places[i].kind = PLACE_UNKNOWN;
		for (size_t earlier = 0; earlier < i; earlier++)
			if (same_place(sources[earlier], sources[i]) ||
			    (keeps_order && are_out_of_order(sources[earlier], sources[i])))
				places[earlier].kind = places[i].kind = PLACE_UNKNOWN;
	}
}

void places_find(const struct described_function *function, struct place *places)
{
	if (!follows_abi(function))
		place_as_stated(function, places, true);
	else if (!place_by_abi(function, places))
		place_as_stated(function, places, false);
	for (size_t i = 0; i < function->parameters.count; i++)
		if (is_promoted(function, &function->parameters.items[i]))
			places[FIRST_ARGUMENT_FIELD + i].kind = PLACE_UNKNOWN;
}
