#include "sources/functions/module_values.h"

#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "probe/records.h"
#include "sources/functions/allocator_signatures.h"
#include "symbols/demangle.h"
#include "symbols/elf/symbol_table.h"
#include "trace/packed_values.h"

struct field_range {
	uint32_t first, end;
};

static struct field_range fields_at(const struct located_signature *located, enum site_kind kind)
{
	if (kind == SITE_RETURN)
		return (struct field_range){ RESULT_FIELD, FIRST_ARGUMENT_FIELD };
	return (struct field_range){ FIRST_ARGUMENT_FIELD, located->signature.count };
}

// Afterwards the fields that still have a place are those that the recipe captures, in order.
static struct recipe make_recipe(struct located_signature *located, enum site_kind kind)
{
	struct field_range range = fields_at(located, kind);
	struct recipe recipe = { 0 };

	for (uint32_t i = range.first; i < range.end; i++) {
		struct place *place = &located->places[i];

		if (recipe.count == CAPTURES_MAX || place->where > UINT16_MAX)
			place->kind = PLACE_UNKNOWN;
		if (place->kind != PLACE_UNKNOWN)
			recipe.captures[recipe.count++] = (struct capture_place){
				.source = place->kind == PLACE_STACK ? CAPTURE_STACK
								     : CAPTURE_REGISTER,
				.is_string = located->signature.fields[i].kind == VALUE_STRING,
				.where = (uint16_t)place->where,
			};
	}
	return recipe;
}

static bool wants_values(const struct planned_function *function)
{
	return function->wants_values && !function->allocator.is_allocator &&
	       function->tracing != TRACING_SKIPPED;
}

static bool is_traced_allocator(const struct planned_function *function)
{
	return function->allocator.is_allocator && function->tracing != TRACING_SKIPPED;
}

static void find_global_addresses(struct map *addresses, struct elf_file *file)
{
	CLEANUP(symbol_table_deinit) struct symbol_table symbols = { 0 };

	symbol_table_init(&symbols, file, SYMBOLS_ALL);
	VECTOR_FOR_EACH(symbol, &symbols.list)
		if (symbol->binding != SYMBOL_LOCAL)
			map_insert(addresses, symbol->address);
}

// The toolchain adds these to every file, so -g would not help.
static bool is_start_code(const char *symbol)
{
	static const char *const names[] = {
		"_start",
		"_init",
		"_fini",
		"_dl_relocate_static_pie",
		"frame_dummy",
		"register_tm_clones",
		"deregister_tm_clones",
		"__do_global_dtors_aux",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (strcmp(symbol, names[i]) == 0)
			return true;
	return false;
}

// What cannot be shown, among the functions that want values.
struct shortfall {
	const char *first_undescribed;
	size_t undescribed, fields, unplaced;
};

static void count_places(struct shortfall *shortfall, const struct located_signature *located)
{
	for (uint32_t i = 0; i < located->signature.count; i++) {
		if (located->signature.fields[i].kind == VALUE_VOID)
			continue;
		shortfall->fields++;
		shortfall->unplaced += located->places[i].kind == PLACE_UNKNOWN;
	}
}

static char *word_undescribed(const struct shortfall *shortfall, const char *file)
{
	size_t more = shortfall->undescribed - 1;
	AUTO_FREE char *name = demangle(shortfall->first_undescribed);
	AUTO_FREE char *others = more ? xasprintf(" and %zu more", more) : NULL;

	return xasprintf("--args: no values for %s%s in %s, for lack of DWARF; build %s with -g, "
			 "or install the debug file",
			 name ?: shortfall->first_undescribed, others ?: "", file,
			 more ? "them" : "it");
}

static char *word_unplaced(const struct shortfall *shortfall, const char *file)
{
	return xasprintf("--args: %zu of the %zu arguments and results declared in %s will show as "
			 "unknown; weft-record(1) says which kinds do",
			 shortfall->unplaced, shortfall->fields, file);
}

static void find_signatures(struct module_values *values, struct elf_file *file,
			    const struct patch_plan *plan)
{
	CLEANUP(map_deinit) struct map global = { 0 };
	struct shortfall shortfall = { 0 };

	find_global_addresses(&global, file);
	for (size_t i = 0; i < values->count; i++) {
		const struct planned_function *function = &plan->functions.items[i];
		struct function_symbol symbol = { function->symbol, function->address,
						  !map_find(&global, function->address) };

		if (!wants_values(function))
			continue;
		struct located_signature *located = located_signature_create(file, symbol);

		values->signatures[i] = located;
		if (located) {
			values->recipes[i].entry = make_recipe(located, SITE_ENTER);
			values->recipes[i].exit = make_recipe(located, SITE_RETURN);
			count_places(&shortfall, located);
		} else if (!is_start_code(symbol.name) && shortfall.undescribed++ == 0) {
			shortfall.first_undescribed = symbol.name;
		}
	}
	if (shortfall.undescribed)
		VECTOR_PUSH(&values->notices, word_undescribed(&shortfall, file->name));
	if (shortfall.unplaced)
		VECTOR_PUSH(&values->notices, word_unplaced(&shortfall, file->name));
}

// The values at a tail call, %rdi and %rsi, are for the heap's watch alone.
static void add_allocator(struct module_values *values, size_t function, enum allocator_kind kind)
{
	static const struct recipe tail = {
		2, { { CAPTURE_REGISTER, .where = 5 }, { CAPTURE_REGISTER, .where = 4 } }
	};
	struct located_signature *located = allocator_signature_create(kind);

	values->signatures[function] = located;
	values->recipes[function] =
		(struct function_recipes){ make_recipe(located, SITE_ENTER),
					   make_recipe(located, SITE_RETURN), tail };
}

void module_values_init(struct module_values *values, struct elf_file *file,
			const struct patch_plan *plan)
{
	bool needs_dwarf = false;

	*values = (struct module_values){ 0 };
	VECTOR_FOR_EACH(function, &plan->functions) {
		needs_dwarf |= wants_values(function);
		if (needs_dwarf || is_traced_allocator(function))
			values->count = plan->functions.count;
	}
	if (values->count == 0)
		return;
	values->signatures = xcalloc(values->count, sizeof(struct located_signature *));
	values->recipes = xcalloc(values->count, sizeof(*values->recipes));
	if (needs_dwarf)
		find_signatures(values, file, plan);
	for (size_t i = 0; i < values->count; i++)
		if (is_traced_allocator(&plan->functions.items[i]))
			add_allocator(values, i, plan->functions.items[i].allocator.kind);
	values->stub_size = patch_stubs_size(plan, values->recipes);
}

void module_values_deinit(struct module_values *values)
{
	for (size_t i = 0; i < values->count; i++)
		if (values->signatures[i])
			located_signature_destroy(values->signatures[i]);
	free(values->signatures);
	free(values->recipes);
	VECTOR_FOR_EACH(text, &values->notices)
		free(*text);
	VECTOR_DEINIT(&values->notices);
}

const struct signature *module_values_signature(const struct module_values *values, size_t function)
{
	return values->count && values->signatures[function]
		       ? &values->signatures[function]->signature
		       : NULL;
}

static bool unpack_one(struct cursor *record, const struct signature *signature, uint32_t number,
		       struct buffer *entries)
{
	static const enum value_state states[CAPTURE_OUTCOMES] = {
		[CAPTURED_NOTHING] = VALUE_UNKNOWN,       [CAPTURED_BITS] = VALUE_BITS,
		[CAPTURED_STRING] = VALUE_TEXT,           [CAPTURED_TRUNCATED] = VALUE_TRUNCATED,
		[CAPTURED_UNREADABLE] = VALUE_UNREADABLE, [CAPTURED_UNREAD] = VALUE_UNREAD,
	};
	const struct field *field = &signature->fields[number];
	const struct captured *captured = (const struct captured *)record->next;
	char text[CAPTURED_STRING_MAX + 1];

	if (cursor_left(record) < sizeof(*captured) || captured->outcome >= CAPTURE_OUTCOMES ||
	    (captured->outcome > CAPTURED_BITS && field->kind != VALUE_STRING) ||
	    captured->length > CAPTURED_STRING_MAX ||
	    captured->length > cursor_left(record) - sizeof(*captured) ||
	    memchr(captured->text, '\0', captured->length))
		return false;
	*(char *)mempcpy(text, captured->text, captured->length) = '\0';
	values_pack(entries, number,
		    (struct value){ states[captured->outcome], field_bits(field, captured->bits),
				    text });
	record->next += sizeof(*captured) + captured->length;
	return true;
}

static bool unpack_tail(const struct recipe *recipe, struct cursor record, struct buffer *entries)
{
	struct field number = { "", VALUE_UNSIGNED, sizeof(uint64_t) };
	const struct signature signature = { 3, (struct field[]){ number, number, number } };

	for (uint32_t i = 0; i < recipe->count; i++)
		if (!unpack_one(&record, &signature, FIRST_ARGUMENT_FIELD + i, entries))
			return false;
	return recipe->count && cursor_left(&record) < sizeof(struct slot);
}

bool module_values_unpack(const struct module_values *values, size_t function, enum site_kind kind,
			  struct cursor record, struct buffer *entries)
{
	if (!module_values_signature(values, function))
		return false;
	const struct located_signature *located = values->signatures[function];
	struct field_range range = fields_at(located, kind);

	entries->size = 0;
	if (kind == SITE_TAIL)
		return unpack_tail(&values->recipes[function].tail, record, entries);
	for (uint32_t i = range.first; i < range.end; i++)
		if (located->places[i].kind != PLACE_UNKNOWN &&
		    !unpack_one(&record, &located->signature, i, entries))
			return false;
	return cursor_left(&record) < sizeof(struct slot);
}
