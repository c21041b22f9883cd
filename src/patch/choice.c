#include "patch/choice.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "symbols/demangle.h"

void function_choice_deinit(struct function_choice *choice)
{
	VECTOR_FOR_EACH(pattern, &choice->included)
		pattern_deinit(pattern);
	VECTOR_FOR_EACH(pattern, &choice->excluded)
		pattern_deinit(pattern);
	VECTOR_FOR_EACH(pattern, &choice->with_values)
		pattern_deinit(pattern);
	VECTOR_FOR_EACH(trigger, &choice->triggers)
		pattern_deinit(&trigger->pattern);
	VECTOR_DEINIT(&choice->triggers);
	VECTOR_DEINIT(&choice->with_values);
	VECTOR_DEINIT(&choice->included);
	VECTOR_DEINIT(&choice->excluded);
}

// Demangled only if a pattern fails on the symbol itself.
struct lazy_name {
	const char *symbol;
	char *readable;
	bool demangled;
};

static void lazy_name_deinit(struct lazy_name *name)
{
	free(name->readable);
}

static bool matches(const struct pattern *pattern, struct lazy_name *name)
{
	if (pattern_matches_function(pattern, name->symbol, NULL))
		return true;
	if (!name->demangled)
		name->readable = demangle(name->symbol);
	name->demangled = true;
	return name->readable && pattern_matches_function(pattern, name->readable, NULL);
}

// Linked into every program with sleds, though weft has no use for it.
static bool is_xray_runtime(const char *symbol)
{
	static const char *const fragments[] = { "__xray", "__sanitizer", "_GLOBAL__sub_I_xray_",
						 "_GLOBAL__sub_I_sanitizer_" };

	for (size_t i = 0; i < ARRAY_LENGTH(fragments); i++)
		if (strstr(symbol, fragments[i]))
			return true;
	return false;
}

static bool is_for(const struct pattern *pattern, const struct elf_file *file, bool is_executable)
{
	return pattern->module ? pattern_matches_module(pattern, file->name) : is_executable;
}

void chooser_init(struct chooser *chooser, const struct function_choice *choice,
		  const struct elf_file *file, bool is_executable, struct patch_plan *plan)
{
	*chooser = (struct chooser){
		.choice = choice,
		.takes_all = !choice->included.count && (is_executable || plan->has_sleds),
		.has_xray_runtime = plan->has_sleds,
	};
	VECTOR_FOR_EACH(pattern, &choice->included) {
		VECTOR_PUSH(&plan->pattern_matched, false);
		if (is_for(pattern, file, is_executable))
			VECTOR_PUSH(&chooser->included, pattern);
	}
	VECTOR_FOR_EACH(pattern, &choice->with_values) {
		VECTOR_PUSH(&plan->pattern_matched, false);
		if (is_for(pattern, file, is_executable))
			VECTOR_PUSH(&chooser->with_values, pattern);
	}
	VECTOR_FOR_EACH(trigger, &choice->triggers) {
		VECTOR_PUSH(&plan->pattern_matched, false);
		if (is_for(&trigger->pattern, file, is_executable))
			VECTOR_PUSH(&chooser->triggers, trigger);
	}
	VECTOR_FOR_EACH(pattern, &choice->excluded)
		if (is_for(pattern, file, is_executable))
			VECTOR_PUSH(&chooser->excluded, pattern);
	chooser->pattern_matched = plan->pattern_matched.items;
}

void chooser_deinit(struct chooser *chooser)
{
	VECTOR_DEINIT(&chooser->included);
	VECTOR_DEINIT(&chooser->excluded);
	VECTOR_DEINIT(&chooser->with_values);
	VECTOR_DEINIT(&chooser->triggers);
}

void chooser_seek_allocators(struct chooser *chooser, const struct symbol_table *symbols)
{
	chooser->takes_allocators =
		chooser->choice->takes_allocators &&
		allocator_role_of(symbols->list.items, symbols->list.count).is_allocator;
}

bool chooser_may_take_any(const struct chooser *chooser)
{
	return chooser->takes_all || chooser->included.count || chooser->with_values.count ||
	       chooser->triggers.count || chooser->takes_allocators;
}

static void match_for_values(struct chooser *chooser, struct lazy_name *name)
{
	const struct function_choice *choice = chooser->choice;

	VECTOR_FOR_EACH(pattern, &chooser->with_values) {
		size_t index = choice->included.count + (*pattern - choice->with_values.items);

		if (!matches(*pattern, name))
			continue;
		chooser->wants_values = chooser->pattern_matched[index] = true;
		chooser->is_named |= pattern_is_exact(*pattern);
	}
}

static void match_triggers(struct chooser *chooser, struct lazy_name *name)
{
	const struct function_choice *choice = chooser->choice;
	size_t first = choice->included.count + choice->with_values.count;

	VECTOR_FOR_EACH(trigger, &chooser->triggers) {
		if (!matches(&(*trigger)->pattern, name))
			continue;
		chooser->pattern_matched[first + (*trigger - choice->triggers.items)] = true;
		chooser->trigger_ns = smaller(chooser->trigger_ns, (*trigger)->duration_ns);
	}
}

bool chooser_excludes(const struct chooser *chooser, const struct symbol *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		CLEANUP(lazy_name_deinit) struct lazy_name name = { .symbol = names[i].name };

		VECTOR_FOR_EACH(pattern, &chooser->excluded)
			if (matches(*pattern, &name))
				return true;
	}
	return false;
}

bool chooser_takes(struct chooser *chooser, const struct symbol *names, size_t count)
{
	bool included =
		chooser->takes_all && !(chooser->has_xray_runtime && is_xray_runtime(names->name));

	chooser->wants_values = chooser->is_named = false;
	chooser->trigger_ns = NO_TRIGGER;
	if (chooser->takes_allocators)
		chooser->allocator = allocator_role_of(names, count);
	included |= chooser->allocator.is_allocator;
	for (size_t i = 0; i < count; i++) {
		CLEANUP(lazy_name_deinit) struct lazy_name name = { .symbol = names[i].name };

		VECTOR_FOR_EACH(pattern, &chooser->included) {
			bool *matched = &chooser->pattern_matched[*pattern -
								  chooser->choice->included.items];
			bool is_exact = pattern_is_exact(*pattern);

			if ((included && *matched && !is_exact) || !matches(*pattern, &name))
				continue;
			included = *matched = true;
			chooser->is_named |= is_exact;
		}
		match_for_values(chooser, &name);
		match_triggers(chooser, &name);
	}
	return (included || chooser->wants_values || chooser->trigger_ns != NO_TRIGGER) &&
	       !chooser_excludes(chooser, names, count);
}
