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
#include "patch/allocators.h"
#include "patch/units.h"
#include "probe/recipe.h"
#include "symbols/unwind/eh_frame.h"
#include "trace/catalog.h"

// A call of a matching function that lasts longer asks for a snapshot.
struct function_trigger {
	struct pattern pattern;
	uint64_t duration_ns;
};

// What -F and -N choose. A pattern without a module is for the executable. With no `included`,
// the executable and every library with sleds are chosen whole.
struct function_choice {
	VECTOR(struct pattern) included, excluded;
	VECTOR(struct pattern) with_values; // --args, which adds to the choice and never narrows it
	VECTOR(struct function_trigger) triggers; // which do so too
	bool takes_allocators;                    // and so does this, in every file
};

void function_choice_deinit(struct function_choice *choice);

// Fails on a CPU whose code weft cannot patch. Then no plan can be made, and no function traced.
struct error *patching_check(void);

#define NO_TRIGGER UINT64_MAX
#define NO_FUNCTION UINT32_MAX

struct planned_function {
	const char *symbol; // "module+0xOFFSET" for a nameless function
	uint64_t address, size;
	enum tracing tracing;
	const char *reason;  // why it is not fully traced, or NULL
	uint64_t trigger_ns; // the least of its triggers', or NO_TRIGGER
	bool wants_values;
	bool is_named; // by a pattern with no wildcard
	struct allocator_role allocator;
	uint8_t entry_offset; // of the instruction that reports a call
};

struct patch_plan {
	VECTOR(struct planned_function) functions; // the chosen ones, in address order
	VECTOR(bool) pattern_matched;              // for `included`, `with_values`, then `triggers`
	bool has_sleds;
	bool hooks_loader;
	bool swaps_contexts;               // it calls swapcontext, or is a program that has it
	VECTOR(const char *) missed_hooks; // names of those that the file needs and cannot take
	uint64_t stub_size;                // 0 if there is nothing to patch
	uint64_t edit_count, edit_size;    // the second in all
	uint32_t unit_count;
	struct plan_details *details;
};

// Hooks are planned in every file, whatever the choice. `file` must outlive the plan.
struct error *patch_plan_create(struct elf_file *file, bool is_executable,
				const struct function_choice *choice, struct patch_plan **plan);
void patch_plan_destroy(struct patch_plan *plan);
DEFINE_AUTO_DESTROY(patch_plan)

// Takes each unit's `enum unit_state` as the user wants it, and adds what the others need of it.
void patch_plan_complete_units(const struct patch_plan *plan, uint8_t *states);

// The fully traced function that has reported its entry, and not yet its exit, when a thread is
// about to run the instruction at `address`. NO_FUNCTION if there is none.
uint32_t patch_plan_function_running(const struct patch_plan *plan, uint64_t address);

const struct unwind_table *patch_plan_unwind_table(const struct patch_plan *plan);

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
	uint32_t unit;
	bool is_island; // a jump, at which no thread may resume once it is gone
};

// Once its unit is present, a thread that was about to run `address` must go on at `offset`.
struct resume_point {
	uint64_t address; // in the process
	uint32_t offset;  // in the stubs
	uint32_t unit;
};

enum {
	MUTE_SIZE = 2
};

// The part of a stub that reports an event. With other first bytes it is skipped.
struct stub_event {
	uint32_t offset, unit;
	uint8_t muted[MUTE_SIZE];
	uint8_t state; // the `enum unit_state` in which it reports
};

struct patch_image {
	struct buffer stubs;            // at most `stub_size` bytes
	VECTOR(struct code_edit) edits; // in address order, never overlapping
	struct buffer edit_bytes;
	VECTOR(struct resume_point) resume_points;
	VECTOR(struct stub_event) events; // in order
};

// It does not depend on where they lie. `recipes` is as in a placement.
uint64_t patch_stubs_size(const struct patch_plan *plan, const struct function_recipes *recipes);

void patch_image_init(struct patch_image *image, const struct patch_plan *plan,
		      const struct patch_placement *placement);
void patch_image_deinit(struct patch_image *image);

// Where the island's jump, which `bytes` holds, leads.
uint64_t island_target(uint64_t address, const uint8_t *bytes);
