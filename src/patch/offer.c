// Offers each of a file's functions to the chooser, and lists in the plan those that it takes.
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "patch/planner.h"
#include "patch/x86_64/resolvers.h"
#include "patch/x86_64/tail_jumps.h"

enum {
	HELPER_DEPTH_MAX = 4
};

struct offering {
	struct planner *planner;
	struct chooser *chooser;
	struct planned_function *offers; // one for each function; with no symbol until it is taken
	struct code code;
};

static void offering_deinit(struct offering *offering)
{
	free(offering->offers);
	code_deinit(&offering->code);
}

static struct planned_function *offer_for(const struct offering *offering,
					  const struct function *function)
{
	return &offering->offers[function - offering->planner->functions->list.items];
}

static void take(struct offering *offering, const struct function *function, const char *name)
{
	*offer_for(offering, function) = (struct planned_function){
		.symbol = name,
		.address = function->address,
		.size = function->size,
		.tracing = TRACING_SKIPPED,
		.trigger_ns = offering->chooser->trigger_ns,
		.wants_values = offering->chooser->wants_values,
		.is_named = offering->chooser->is_named,
		.allocator = offering->chooser->allocator,
	};
}

// `made` is room for a nameless function's name.
static const struct symbol *names_of(struct planner *planner, const struct function *function,
				     struct symbol *made)
{
	if (function->name_count)
		return function->names;
	*made = (struct symbol){ *VECTOR_PUSH(
		&planner->plan->details->made_names,
		xasprintf("%s+0x%" PRIx64, planner->file->name, function->address)) };
	return made;
}

static void offer(struct offering *offering, const struct function *function)
{
	struct symbol made;
	const struct symbol *names = names_of(offering->planner, function, &made);

	if (chooser_takes(offering->chooser, names, function->name_count ?: 1))
		take(offering, function, names->name);
}

static bool is_memset(const struct function *function)
{
	return function->name_count && strstr(function->names->name, "memset");
}

// Returns whether it has newly become a helper.
static bool take_helper(struct offering *offering, const struct function *function)
{
	struct planned_function *offered = offer_for(offering, function);
	struct symbol made;
	const struct symbol *names = names_of(offering->planner, function, &made);

	if (offered->allocator.is_allocator ||
	    chooser_excludes(offering->chooser, names, function->name_count ?: 1))
		return false;
	if (!offered->symbol)
		*offered =
			(struct planned_function){ names->name, function->address, function->size,
						   TRACING_SKIPPED, .trigger_ns = NO_TRIGGER };
	offered->allocator = (struct allocator_role){ true, .kind = ALLOCATOR_HELPER };
	return true;
}

// An allocator that ends by a jump leaves its result to the function that it jumps to. Tracing
// memset for that would cost too much.
static void follow_allocator(struct offering *offering, const struct function *function, int depth)
{
	struct allocator_role *role = &offer_for(offering, function)->allocator;
	function_list found = { 0 };

	role->jumps_untraced =
		find_tail_targets(&found, &offering->code, offering->planner->functions, function);
	VECTOR_FOR_EACH(target, &found) {
		if (is_memset(*target) || depth == HELPER_DEPTH_MAX)
			role->jumps_untraced = true;
		else if (take_helper(offering, *target))
			follow_allocator(offering, *target, depth + 1);
	}
	VECTOR_DEINIT(&found);
}

static void follow_allocators(struct offering *offering)
{
	VECTOR_FOR_EACH(function, &offering->planner->functions->list) {
		const struct planned_function *offered = offer_for(offering, function);

		if (offered->symbol && offered->allocator.is_allocator &&
		    offered->allocator.kind < ALLOCATOR_FREE)
			follow_allocator(offering, function, 0);
	}
}

// Whoever names an indirect function means its implementations, which then go by that name.
static void follow_resolver(struct offering *offering, const struct function *resolver,
			    const struct symbol *name)
{
	function_list found = { 0 };

	find_implementations(&found, &offering->code, offering->planner->functions, resolver);
	VECTOR_FOR_EACH(entry, &found) {
		if (offer_for(offering, *entry)->symbol ||
		    chooser_excludes(offering->chooser, (*entry)->names, (*entry)->name_count))
			continue;
		take(offering, *entry, name->name);
		offer_for(offering, resolver)->symbol = NULL;
	}
	VECTOR_DEINIT(&found);
}

void offer_functions(struct planner *planner, struct chooser *chooser)
{
	size_t count = planner->functions->list.count;
	CLEANUP(offering_deinit)
	struct offering offering = { planner, chooser,
				     xcalloc(count + 1, sizeof(struct planned_function)) };

	code_init(&offering.code, planner->file, planner->decoder);
	VECTOR_FOR_EACH(function, &planner->functions->list)
		if (!function->is_part)
			offer(&offering, function);
	VECTOR_FOR_EACH(function, &planner->functions->list)
		for (size_t i = 0;
		     i < function->name_count && offer_for(&offering, function)->symbol; i++)
			if (function->names[i].binding == SYMBOL_RESOLVER &&
			    chooser_takes(chooser, &function->names[i], 1))
				follow_resolver(&offering, function, &function->names[i]);
	if (chooser->takes_allocators)
		follow_allocators(&offering);
	for (size_t i = 0; i < count; i++)
		if (offering.offers[i].symbol)
			VECTOR_PUSH(&planner->plan->functions, offering.offers[i]);
}
