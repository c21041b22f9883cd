#include "patch/plan.h"

#include "base/memory.h"
#include "patch/planner.h"
#include "symbols/elf/dynamic.h"

static void planner_deinit(struct planner *planner)
{
	decoder_destroy(planner->decoder);
	sled_map_deinit(&planner->sleds);
	survey_deinit(&planner->survey);
	VECTOR_DEINIT(&planner->entry_hooks);
}

// The loader may write these bytes after they were patched or copied.
static void claim_text_relocations(struct planner *planner)
{
	CLEANUP(relocations_deinit) struct relocations relocations = { 0 };
	bool has_any = dynamic_has_text_relocations(planner->file);

	VECTOR_FOR_EACH(segment, &planner->file->segments)
		if (segment->executable && (has_any || segment->writable))
			relocations_find(
				&relocations, planner->file,
				(struct address_range){ segment->address,
							segment->address + segment->file_size });
	VECTOR_FOR_EACH(relocation, &relocations.list)
		site_list_claim(planner->sites, relocation->address, sizeof(uint64_t));
}

static void find_functions(struct planner *planner)
{
	VECTOR(uint64_t) entries = { 0 };

	VECTOR_FOR_EACH(sled, &planner->sleds.list)
		if (sled->kind == SLED_ENTRY)
			VECTOR_PUSH(&entries, sled->function);
	function_table_init(&planner->plan->details->functions, planner->symbols, planner->unwind,
			    entries.items, entries.count);
	VECTOR_DEINIT(&entries);
}

// The survey is dear, so it waits for the choice, although it may then shorten it.
static void survey_if_needed(struct planner *planner)
{
	struct patch_plan *plan = planner->plan;
	bool is_needed = false;
	size_t kept = 0;

	VECTOR_FOR_EACH(planned, &plan->functions)
		is_needed = is_needed || !planner_has_sleds(planner, planned->address);
	if (!is_needed)
		return;
	survey_init(&planner->survey, planner->file, planner->decoder, &plan->details->functions,
		    planner->unwind);
	VECTOR_FOR_EACH(planned, &plan->functions)
		if (planner_has_sleds(planner, planned->address) ||
		    !function_table_find(planner->functions, planned->address)->is_part)
			plan->functions.items[kept++] = *planned;
	plan->functions.count = kept;
}

static struct error *plan_functions(struct planner *planner, struct chooser *chooser)
{
	struct patch_plan *plan = planner->plan;

	find_functions(planner);
	offer_functions(planner, chooser);
	if (plan->functions.count > SITE_FUNCTION_LIMIT)
		return error_remedy(error_new("%s has more than %d functions", planner->file->path,
					      SITE_FUNCTION_LIMIT),
				    "choose fewer with -F");
	survey_if_needed(planner);
	planner->units->count += (uint32_t)plan->functions.count;
	for (uint32_t i = 0; i < plan->functions.count; i++)
		if (planner_has_sleds(planner, plan->functions.items[i].address))
			plan_sleds(planner, i);
	return NULL;
}

static void read_symbols(struct planner *planner, struct chooser *chooser, bool is_executable)
{
	struct symbol_table *symbols = &planner->plan->details->symbols;
	// A static executable keeps the functions that need hooks among its other symbols.
	enum symbol_scope for_hooks = is_executable ? SYMBOLS_AT_HAND : SYMBOLS_EXPORTED;
	bool has_all = chooser_may_take_any(chooser);

	symbol_table_init(symbols, planner->file, has_all ? SYMBOLS_ALL : for_hooks);
	chooser_seek_allocators(chooser, symbols);
	// The allocators' helpers are not exported, and are worth no download.
	if (chooser->takes_allocators && !has_all && !is_executable) {
		symbol_table_deinit(symbols);
		symbol_table_init(symbols, planner->file, SYMBOLS_AT_HAND);
	}
}

static struct error *plan_file(struct planner *planner, bool is_executable,
			       const struct function_choice *choice)
{
	struct patch_plan *plan = planner->plan;

	TRY(unwind_table_init(&plan->details->unwind, planner->file));
	TRY(sled_map_init(&planner->sleds, planner->file));
	plan->has_sleds = planner->sleds.list.count > 0;
	CLEANUP(chooser_deinit) struct chooser chooser;

	chooser_init(&chooser, choice, planner->file, is_executable, plan);
	read_symbols(planner, &chooser, is_executable);
	claim_text_relocations(planner);
	find_entry_hooks(planner);
	if (chooser_may_take_any(&chooser))
		TRY(plan_functions(planner, &chooser));
	planner->sites->unit = UNIT_OF_MARKS;
	plan_note_hooks(planner);
	planner->sites->unit = UNIT_OF_HOOKS;
	plan_entry_hooks(planner);
	plan_syscall_hooks(planner);
	plan_displacement(planner);
	site_list_finish(planner->sites);
	unit_graph_finish(planner->units);
	plan->unit_count = planner->units->count;
	return NULL;
}

static void count_edits(struct patch_plan *plan)
{
	const struct site_list *list = &plan->details->sites;

	plan->edit_count = list->doors.count + list->redirections.count;
	VECTOR_FOR_EACH(site, &list->sites) {
		plan->edit_count += site->size != 0;
		plan->edit_size += site->size;
	}
	VECTOR_FOR_EACH(door, &list->doors)
		plan->edit_size += door->size;
	VECTOR_FOR_EACH(redirection, &list->redirections)
		plan->edit_size += redirection->branch.size;
}

struct error *patch_plan_create(struct elf_file *file, bool is_executable,
				const struct function_choice *choice, struct patch_plan **plan)
{
	AUTO_DESTROY(patch_plan) struct patch_plan *made = NEW(struct patch_plan);
	struct plan_details *details = made->details = NEW(struct plan_details);
	CLEANUP(planner_deinit)
	struct planner planner = {
		.plan = made,
		.file = file,
		.unwind = &details->unwind,
		.symbols = &details->symbols,
		.functions = &details->functions,
		.sites = &details->sites,
		.units = &details->units,
		.decoder = decoder_create(),
	};

	details->file = file;
	details->units.count = FIRST_FUNCTION_UNIT;
	struct error *error = plan_file(&planner, is_executable, choice);
	struct error *changed = elf_file_check_unchanged(file);

	if (changed && error)
		error_free(error);
	TRY(changed ? changed : error);
	made->stub_size = patch_stubs_size(made, NULL);
	count_edits(made);
	*plan = TAKE(made);
	return NULL;
}

void patch_plan_destroy(struct patch_plan *plan)
{
	struct plan_details *details = plan->details;

	VECTOR_FOR_EACH(name, &details->made_names)
		free(*name);
	VECTOR_DEINIT(&details->made_names);
	site_list_deinit(&details->sites);
	unit_graph_deinit(&details->units);
	VECTOR_DEINIT(&details->parts);
	function_table_deinit(&details->functions);
	symbol_table_deinit(&details->symbols);
	unwind_table_deinit(&details->unwind);
	free(details);
	VECTOR_DEINIT(&plan->functions);
	VECTOR_DEINIT(&plan->pattern_matched);
	VECTOR_DEINIT(&plan->missed_hooks);
	free(plan);
}

void patch_plan_complete_units(const struct patch_plan *plan, uint8_t *states)
{
	unit_graph_complete(&plan->details->units, states);
}

static int compare_with_function(const void *key, const void *item)
{
	const struct planned_function *function = item;
	uint64_t address = *(const uint64_t *)key;

	return address < function->address ? -1 : address - function->address >= function->size;
}

static int compare_with_part(const void *key, const void *item)
{
	const struct function_part *part = item;
	uint64_t address = *(const uint64_t *)key;

	return address < part->range.start ? -1 : address >= part->range.end;
}

uint32_t patch_plan_function_running(const struct patch_plan *plan, uint64_t address)
{
	const struct planned_function *function =
		VECTOR_SEARCH(&plan->functions, &address, compare_with_function);
	const struct function_part *part =
		VECTOR_SEARCH(&plan->details->parts, &address, compare_with_part);

	if (function && address <= function->address + function->entry_offset)
		return NO_FUNCTION;
	if (!function && part)
		function = &plan->functions.items[part->function];
	return function && function->tracing == TRACING_FULL
		       ? (uint32_t)(function - plan->functions.items)
		       : NO_FUNCTION;
}

const struct unwind_table *patch_plan_unwind_table(const struct patch_plan *plan)
{
	return &plan->details->unwind;
}
