// Finds the system calls that the probe must see. Decoding a whole library would take too long, so
// this looks for the two bytes of `syscall`, and decodes only the code around a likely one.
#include <string.h>

#include "patch/planner.h"
#include "patch/x86_64/syscall_number.h"
#include "patch/x86_64/syscall_paths.h"

enum {
	SCAN_SIZE = 65536,
	LOAD_OPCODE = 0xb8, // mov $NUMBER, %eax; the next seven opcodes are for other registers
	LOAD_SIZE = 5,
	NUMBER_LIMIT = 1024,
};

struct candidates {
	VECTOR(uint64_t) addresses;
};

// Candidates that are decoded together.
struct region {
	struct address_range range;
	bool has_unwind;       // without it, these bytes may not be code at all
	bool is_signal_return; // its range starts a byte early, so it cannot be decoded
	const uint64_t *candidates;
	size_t count;
};

static void candidates_deinit(struct candidates *candidates)
{
	VECTOR_DEINIT(&candidates->addresses);
}

static void scan(struct elf_file *file, const struct address_range *range, struct candidates *found)
{
	uint8_t block[SCAN_SIZE];

	for (uint64_t start = range->start; start + 1 < range->end; start += SCAN_SIZE - 1) {
		size_t size = range->end - start < SCAN_SIZE ? range->end - start : SCAN_SIZE;
		const uint8_t *end = block + size;

		if (!elf_file_copy(file, start, block, size))
			return;
		// The second byte is by far the rarer.
		for (const uint8_t *at = block + 1; (at = memchr(at, 0x05, (size_t)(end - at)));
		     at++)
			if (at[-1] == 0x0f)
				VECTOR_PUSH(&found->addresses, start + (uint64_t)(at - 1 - block));
	}
}

static uint32_t loaded_number(const uint8_t *load)
{
	uint32_t number;

	memcpy(&number, load + 1, sizeof(number));
	return number;
}

// The number that the bytes just before the candidate load, or NUMBER_LIMIT or more.
static uint32_t number_before(struct elf_file *file, uint64_t candidate)
{
	const uint8_t *load = elf_file_bytes(file, candidate - LOAD_SIZE, LOAD_SIZE);

	return load && load[0] == LOAD_OPCODE ? loaded_number(load) : NUMBER_LIMIT;
}

// Most wrappers load their number right before the `syscall`, and are told apart without decoding.
static bool may_need_hook(struct elf_file *file, const struct region *region)
{
	for (size_t i = 0; i < region->count; i++)
		if (number_before(file, region->candidates[i]) >= NUMBER_LIMIT)
			return true;
	uint64_t size = region->range.end - region->range.start;
	const uint8_t *bytes = elf_file_bytes(file, region->range.start, size);

	for (uint64_t i = 0; bytes && i + LOAD_SIZE <= size; i++)
		if ((bytes[i] & ~7) == LOAD_OPCODE && hooked_syscall_name(loaded_number(bytes + i)))
			return true;
	return false;
}

// A thread is cancelled only if the signal finds it inside the cancellable routine, so a stub there
// could lose a cancellation. None of the hooked calls goes through it.
static bool wants_hook(const struct syscall_number *number, bool has_unwind)
{
	if (number->is_stackless || number->is_cancellable)
		return false;
	return number->hooked_name || number->is_first_argument ||
	       (number->is_unknown && has_unwind);
}

static bool divert(struct planner *planner, struct code *code, uint32_t index, bool has_unwind)
{
	bool all_targets_known = has_unwind && !code->has_computed_jumps;

	if (!code_find_returning_jumps(code, planner->unwind))
		all_targets_known = false;
	return divert_paths_to_syscall(planner->sites, code, index, false) ||
	       (all_targets_known && divert_paths_to_syscall(planner->sites, code, index, true));
}

static void hook_candidate(struct planner *planner, struct code *code, uint64_t candidate,
			   bool has_unwind)
{
	uint32_t index = code_index_at(code, candidate);

	if (index == NO_INSTRUCTION || code->instructions.items[index].address != candidate)
		return;
	struct syscall_number number = syscall_number_at(code, index);

	if (!(wants_hook(&number, has_unwind) && divert(planner, code, index, has_unwind)) &&
	    number.hooked_name)
		planner_miss_hook(planner, number.hooked_name);
}

// Where code is mixed with data, seven bytes that load a hooked number and make the call are still
// beyond chance, and overwriting that one instruction is safe.
static void hook_by_pattern(struct planner *planner, struct code *code, uint64_t candidate)
{
	struct address_range range = { candidate - LOAD_SIZE, candidate + SYSCALL_SIZE };

	if (hooked_syscall_name(number_before(planner->file, candidate)) &&
	    code_decode(code, range)) {
		code_find_arrivals(code);
		hook_candidate(planner, code, candidate, false);
	}
}

static void hook_region(struct planner *planner, struct code *code, const struct region *region)
{
	if (region->is_signal_return || (planner->file->has_go_code && !region->has_unwind) ||
	    !may_need_hook(planner->file, region))
		return;
	bool decoded = code_decode(code, region->range);

	if (decoded)
		code_find_arrivals(code);
	for (size_t i = 0; i < region->count; i++) {
		if (decoded)
			hook_candidate(planner, code, region->candidates[i], region->has_unwind);
		else
			hook_by_pattern(planner, code, region->candidates[i]);
	}
}

// glibc's clone ends its unwind information just before the `syscall`, and musl has next to none.
static struct region region_from(const struct planner *planner, const uint64_t *candidates,
				 size_t count)
{
	const struct unwind_entry *entry = unwind_table_find(planner->unwind, candidates[0]);
	struct region region = { .has_unwind = entry != NULL,
				 .is_signal_return = entry && entry->signal_frame,
				 .candidates = candidates,
				 .count = 1 };

	region.range = entry ? (struct address_range){ entry->start, entry->end }
			     : planner_code_around(planner, candidates[0]);
	while (region.count < count && candidates[region.count] < region.range.end)
		region.count++;
	return region;
}

void plan_syscall_hooks(struct planner *planner)
{
	CLEANUP(candidates_deinit) struct candidates found = { 0 };
	CLEANUP(code_deinit) struct code code;

	code_init(&code, planner->file, planner->decoder);
	VECTOR_FOR_EACH(range, &planner->file->code)
		scan(planner->file, range, &found);
	for (size_t done = 0; done < found.addresses.count;) {
		struct region region = region_from(planner, found.addresses.items + done,
						   found.addresses.count - done);

		hook_region(planner, &code, &region);
		done += region.count;
	}
}
