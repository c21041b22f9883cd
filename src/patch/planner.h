// What the stages of planning share. They run in the order in which they are declared here, and
// each keeps off the bytes that an earlier one claimed.
#pragma once

#include "patch/choice.h"
#include "patch/plan.h"
#include "patch/sites.h"
#include "patch/sled_map.h"
#include "patch/x86_64/survey.h"
#include "symbols/functions.h"

// Code outside a fully traced function in which its calls go on.
struct function_part {
	struct address_range range;
	uint32_t function;
};

struct plan_details {
	struct elf_file *file;
	struct unwind_table unwind;
	struct symbol_table symbols;
	struct function_table functions; // empty if nothing in the file can be chosen
	struct site_list sites;
	struct unit_graph units;
	VECTOR(struct function_part) parts; // in address order
	VECTOR(char *) made_names;
};

struct entry_hook {
	const struct symbol *symbol;
	enum probe_hook hook;
	bool planned;
};

struct planner {
	struct patch_plan *plan;
	struct elf_file *file;
	const struct unwind_table *unwind;
	const struct symbol_table *symbols;
	const struct function_table *functions;
	struct site_list *sites;
	struct unit_graph *units;
	struct decoder *decoder;
	struct sled_map sleds;
	struct survey survey; // empty unless a chosen function has no sleds
	VECTOR(struct entry_hook) entry_hooks;
};

// The code around `address`, from one known start of a function to the next.
struct address_range planner_code_around(const struct planner *planner, uint64_t address);

bool planner_has_sleds(const struct planner *planner, uint64_t function);

void planner_miss_hook(struct planner *planner, const char *name);

void find_entry_hooks(struct planner *planner);

void offer_functions(struct planner *planner, struct chooser *chooser);

// Adds the event `word`, and the function's hook if it has one, to the site that was last begun.
void add_entry_steps(struct planner *planner, uint64_t function, uint32_t word);

// Sets the `tracing` and `reason` of the plan's function `number`, which has sleds.
void plan_sleds(struct planner *planner, uint32_t number);

void plan_note_hooks(struct planner *planner);

// For the hooks that no function's entry site took.
void plan_entry_hooks(struct planner *planner);

void plan_syscall_hooks(struct planner *planner);

// Sets the `tracing` and `reason` of the plan's functions that have no sleds.
void plan_displacement(struct planner *planner);
