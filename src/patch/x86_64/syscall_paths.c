// The search walks back from the `syscall` along each way into it, until it meets room for a jump.
// That path's stub repeats everything from there up to the `syscall`, jumps included. The usual
// path is one instruction long: `mov $NUMBER, %eax`.
#include "patch/x86_64/syscall_paths.h"

enum {
	STEP_LIMIT = 64
};

// The steps form a tree whose root, the first of them, is the `syscall`.
struct path_step {
	uint32_t index;  // of its instruction
	uint32_t toward; // the step that runs next
	uint32_t room;   // the size of the site that starts here, or 0
};

struct path_search {
	const struct code *code;
	const struct site_list *sites;
	bool all_targets_known;
	struct path_step steps[STEP_LIMIT];
	uint32_t count;
};

static const struct instruction *instruction_of(const struct path_search *search, uint32_t step)
{
	return &search->code->instructions.items[search->steps[step].index];
}

static uint32_t room_at(const struct path_search *search, uint32_t step)
{
	uint32_t size = instruction_of(search, step)->size;

	while (size < JUMP_SIZE) {
		uint32_t next = search->steps[step].toward, index = search->steps[next].index;

		if (!search->all_targets_known || next == 0 || code_is_target(search->code, index))
			return 0;
		step = next;
		size += instruction_of(search, step)->size;
	}
	return size;
}

static bool add_step(struct path_search *search, uint32_t index, uint32_t toward)
{
	const struct instruction *instruction = &search->code->instructions.items[index];

	if (search->count == STEP_LIMIT || !instruction_is_movable(instruction) ||
	    search->code->arrivals.items[index].split ||
	    !site_list_is_free(search->sites, instruction->address, instruction->size))
		return false;
	// Both ways out of a conditional jump lead here, and one stub can follow only one.
	for (uint32_t i = 0; i < search->count; i++)
		if (search->steps[i].index == index)
			return false;
	search->steps[search->count] = (struct path_step){ index, toward, 0 };
	search->steps[search->count].room = room_at(search, search->count);
	search->count++;
	return true;
}

static bool add_steps_before(struct path_search *search, uint32_t step)
{
	const struct code *code = search->code;
	uint32_t index = search->steps[step].index;
	const struct arrivals *arrivals = &code->arrivals.items[index];
	bool is_fallen_into = code_is_fallen_into(code, index);

	if (arrivals->from_elsewhere || (!is_fallen_into && arrivals->first_jump == NO_INSTRUCTION))
		return false;
	if (is_fallen_into && !add_step(search, index - 1, step))
		return false;
	for (uint32_t jump = arrivals->first_jump; jump != NO_INSTRUCTION;
	     jump = code->arrivals.items[jump].next_jump)
		if (!add_step(search, jump, step))
			return false;
	return true;
}

static void add_site(struct site_list *sites, const struct path_search *search, uint32_t step)
{
	uint64_t start = instruction_of(search, step)->address;

	site_begin(sites, start, search->steps[step].room);
	for (; step; step = search->steps[step].toward) {
		const struct instruction *instruction = instruction_of(search, step);
		uint64_t next = instruction_of(search, search->steps[step].toward)->address;

		site_list_claim(sites, instruction->address, instruction->size);
		if (instruction->address != start)
			site_add_address(sites, STEP_ORIGIN, instruction->address);
		if (instruction->operation == OPERATION_JUMP)
			continue;
		bool is_taken = next != instruction_end(instruction);

		site_add_instruction(sites, is_taken ? STEP_IF_TAKEN : STEP_MOVED, instruction);
	}
	site_add_address(sites, STEP_SYSCALL, instruction_of(search, 0)->address);
}

bool divert_paths_to_syscall(struct site_list *sites, const struct code *code, uint32_t index,
			     bool all_targets_known)
{
	struct path_search search = { code, sites, all_targets_known, { { .index = index } }, 1 };

	for (uint32_t step = 0; step < search.count; step++)
		if (!search.steps[step].room && !add_steps_before(&search, step))
			return false;
	for (uint32_t step = 1; step < search.count; step++)
		if (search.steps[step].room)
			add_site(sites, &search, step);
	return true;
}
