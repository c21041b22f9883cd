// Offers each of a file's functions to the chooser, and lists in the plan those that it takes.
#include <inttypes.h>

#include "base/memory.h"
#include "patch/planner.h"
#include "patch/x86_64/resolvers.h"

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
	};
}

static void offer(struct offering *offering, const struct function *function)
{
	struct planner *planner = offering->planner;
	struct symbol made = { 0 };
	const struct symbol *names = function->name_count ? function->names : &made;

	if (!function->name_count)
		made.name = *VECTOR_PUSH(
			&planner->plan->details->made_names,
			xasprintf("%s+0x%" PRIx64, planner->file->name, function->address));
	if (chooser_takes(offering->chooser, names, function->name_count ?: 1))
		take(offering, function, names->name);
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
	for (size_t i = 0; i < count; i++)
		if (offering.offers[i].symbol)
			VECTOR_PUSH(&planner->plan->functions, offering.offers[i]);
}
