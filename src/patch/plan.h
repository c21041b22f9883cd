// Decides how to patch one file, and emits the bytes for any place where it is loaded.
// Nothing here touches a process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "base/pattern.h"
#include "base/vector.h"
#include "probe/recipe.h"
#include "symbols/elf_file.h"
#include "trace/catalog.h"

// What -F and -N choose. A pattern without a module is for the executable. With no `included`,
// the executable and every library with sleds are chosen whole.
struct function_choice {
	VECTOR(struct pattern) included, excluded;
	VECTOR(struct pattern) with_values; // --args, which adds to the choice and never narrows it
};

void function_choice_deinit(struct function_choice *choice);

struct planned_function {
	const char *symbol; // "module+0xOFFSET" for a nameless function
	uint64_t address, size;
	enum tracing tracing;
	const char *reason; // why it is not fully traced, or NULL
	bool wants_values;
};

struct patch_plan {
	VECTOR(struct planned_function) functions; // the chosen ones, in address order
	VECTOR(bool) pattern_matched;              // for `included`, then `with_values`
	bool has_sleds;
	bool hooks_loader;
	VECTOR(const char *) missed_hooks; // names of those that the file needs and cannot take
	uint64_t stub_size;                // 0 if there is nothing to patch
	struct plan_details *details;
};

// Hooks are planned in every file, whatever the choice. `file` must outlive the plan.
struct error *patch_plan_create(struct elf_file *file, bool is_executable,
				const struct function_choice *choice, struct patch_plan **plan);
void patch_plan_destroy(struct patch_plan *plan);
DEFINE_AUTO_DESTROY(patch_plan)

// The stubs, both entries and all of the file's segments lie within 2 GiB of each other.
struct patch_placement {
	uint64_t load_bias;
	uint64_t stub_address;
	uint64_t event_entry, hook_entry; // see probe/stub_abi.h
	uint32_t first_function;          // the site number of `functions.items[0]`
	// NULL, or one for each of the plan's functions. They take room beyond `stub_size`.
	const struct function_recipes *recipes;
};

struct code_edit {
	uint64_t address; // in the process
	uint32_t size;
	uint32_t offset;         // of the new bytes in `edit_bytes`
	const uint8_t *original; // what the file has there
};

struct patch_image {
	struct buffer stubs;            // at most `stub_size` bytes
	VECTOR(struct code_edit) edits; // in address order, never overlapping
	struct buffer edit_bytes;
};

// It does not depend on where they lie. `recipes` is as in a placement.
uint64_t patch_stubs_size(const struct patch_plan *plan, const struct function_recipes *recipes);

void patch_image_init(struct patch_image *image, const struct patch_plan *plan,
		      const struct patch_placement *placement);
void patch_image_deinit(struct patch_image *image);
