// Writes one file's stubs and patches into a process.
#pragma once

#include "patch/plan.h"
#include "process/process_memory.h"

struct code_site {
	const struct process_memory *memory;
	uint64_t home;
	uint32_t key_offset;
	uint64_t load_bias;
	uint64_t stubs; // room for a gate and the plan's stubs
	uint32_t first_function;
	const struct function_recipes *recipes; // or NULL
};

// Each run of stubs starts with its own copy of the probe's fast path, within a direct call's
// reach.
uint64_t gate_size(void);

// Changes no code unless all that it would replace is as the file has it.
struct error *write_patches(const struct code_site *site, const struct patch_plan *plan);
