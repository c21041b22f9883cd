// Nothing that a stub adds changes the flags, and every branch out of it takes its long form.
#include "patch/x86_64/assembler.h"

#include <string.h>

enum opcode {
	OPCODE_ESCAPE = 0x0f,
	OPCODE_PUSH = 0x68,
	OPCODE_LONG_CONDITIONAL = 0x80, // after the escape, plus the condition
	OPCODE_TRAP = 0xcc,
	OPCODE_JRCXZ = 0xe3,
	OPCODE_CALL = 0xe8,
	OPCODE_JUMP = 0xe9,
	OPCODE_SHORT_JUMP = 0xeb,
};

struct assembler {
	struct buffer *out;
	uint64_t origin; // where the buffer's first byte will lie
	const struct patch_placement *placement;
};

#define PUT(assembler, ...)                                                                        \
	buffer_put((assembler)->out, (const uint8_t[]){ __VA_ARGS__ },                             \
		   sizeof((const uint8_t[]){ __VA_ARGS__ }))

static void put_branch(struct assembler *assembler, uint8_t opcode, uint64_t target)
{
	uint64_t end = assembler->origin + assembler->out->size + JUMP_SIZE;

	buffer_put_u8(assembler->out, opcode);
	buffer_put_u32(assembler->out, (uint32_t)(target - end));
}

static void put_jump_to_file(struct assembler *assembler, uint64_t address)
{
	put_branch(assembler, OPCODE_JUMP, assembler->placement->load_bias + address);
}

static void put_conditional_jump(struct assembler *assembler, uint8_t condition, uint64_t address)
{
	PUT(assembler, OPCODE_ESCAPE);
	put_branch(assembler, OPCODE_LONG_CONDITIONAL | condition,
		   assembler->placement->load_bias + address);
}

// Returns a label for `land` to finish.
static size_t put_forward_branch(struct assembler *assembler, uint8_t opcode)
{
	PUT(assembler, opcode, 0);
	return assembler->out->size;
}

static void land(struct assembler *assembler, size_t label)
{
	assembler->out->bytes[label - 1] = (uint8_t)(assembler->out->size - label);
}

static void put_probe_call(struct assembler *assembler, uint64_t entry, uint32_t word)
{
	PUT(assembler, 0x48, 0x8d, 0x64, 0x24, 0x80); // lea -128(%rsp), %rsp
	PUT(assembler, OPCODE_PUSH);
	buffer_put_u32(assembler->out, word);
	put_branch(assembler, OPCODE_CALL, entry);
}

static void put_hook(struct assembler *assembler, uint32_t hook)
{
	put_probe_call(assembler, assembler->placement->hook_entry, hook);
}

static const struct recipe *recipe_for(const struct patch_placement *placement, uint32_t word)
{
	if (!placement->recipes || site_kind_of(word) == SITE_TAIL)
		return NULL;
	const struct function_recipes *both = &placement->recipes[site_function_of(word)];
	const struct recipe *recipe =
		site_kind_of(word) == SITE_RETURN ? &both->exit : &both->entry;

	return recipe->count ? recipe : NULL;
}

static void put_event(struct assembler *assembler, uint32_t word)
{
	const struct patch_placement *placement = assembler->placement;
	const struct recipe *recipe = recipe_for(placement, word);

	word += site_word(placement->first_function, SITE_ENTER);
	if (!recipe) {
		put_probe_call(assembler, placement->event_entry, word);
		return;
	}
	put_hook(assembler, HOOK_VALUES);
	size_t past_recipe = put_forward_branch(assembler, OPCODE_SHORT_JUMP);

	buffer_put(assembler->out, &(struct site_recipe){ word, *recipe },
		   site_recipe_size(recipe));
	land(assembler, past_recipe);
}

// The callee sees the original return address, so that it can unwind through its caller.
static void put_moved_call(struct assembler *assembler, const struct instruction *call)
{
	uint64_t return_address = assembler->placement->load_bias + instruction_end(call);

	PUT(assembler, OPCODE_PUSH);
	buffer_put_u32(assembler->out, (uint32_t)return_address);
	PUT(assembler, 0xc7, 0x44, 0x24, 0x04); // movl $HIGH_HALF, 4(%rsp)
	buffer_put_u32(assembler->out, (uint32_t)(return_address >> 32));
	put_jump_to_file(assembler, call->target);
}

// Copies the instruction with another distance in its relative field.
static void put_with_distance(struct buffer *out, const struct instruction *instruction,
			      uint64_t distance)
{
	size_t start = out->size;

	buffer_put(out, instruction->bytes, instruction->size);
	memcpy(out->bytes + start + instruction->relative_offset, &distance,
	       instruction->relative_size);
}

static void put_moved(struct assembler *assembler, const struct instruction *instruction)
{
	uint64_t new_end = assembler->origin + assembler->out->size + instruction->size;

	if (instruction->operation == OPERATION_JUMP)
		put_jump_to_file(assembler, instruction->target);
	else if (instruction->operation == OPERATION_CONDITIONAL_JUMP)
		put_conditional_jump(assembler, instruction->condition, instruction->target);
	else if (instruction->operation == OPERATION_CALL)
		put_moved_call(assembler, instruction);
	else
		put_with_distance(assembler->out, instruction,
				  assembler->placement->load_bias + instruction->target - new_end);
}

// `syscall` destroys %rcx, so that register is free both before and after it.
static void put_syscall(struct assembler *assembler, uint64_t address)
{
	_Static_assert(SEQUEL_NONE == 0 && SEQUEL_EXEC == 1, "%rcx is counted down");

	put_hook(assembler, HOOK_SYSCALL);
	size_t no_sequel = put_forward_branch(assembler, OPCODE_JRCXZ);

	PUT(assembler, 0x8d, 0x49, 0xff); // lea -1(%rcx), %ecx
	size_t exec = put_forward_branch(assembler, OPCODE_JRCXZ);

	PUT(assembler, 0x0f, 0x05);       // syscall
	PUT(assembler, 0x48, 0x89, 0xc1); // mov %rax, %rcx
	size_t in_child = put_forward_branch(assembler, OPCODE_JRCXZ);

	put_hook(assembler, HOOK_VFORK_RETURNED);
	land(assembler, in_child);
	put_jump_to_file(assembler, address + SYSCALL_SIZE);

	land(assembler, exec);
	PUT(assembler, 0x0f, 0x05);
	put_hook(assembler, HOOK_EXEC_FAILED);
	put_jump_to_file(assembler, address + SYSCALL_SIZE);

	land(assembler, no_sequel);
	put_jump_to_file(assembler, address);
}

static void put_step(struct assembler *assembler, const struct site_list *list,
		     const struct step *step)
{
	const struct instruction *branch;

	switch (step->kind) {
	case STEP_EVENT:
		put_event(assembler, step->word);
		break;
	case STEP_HOOK:
		put_hook(assembler, step->word);
		break;
	case STEP_MOVED:
		put_moved(assembler, &list->moved.items[step->instruction]);
		break;
	case STEP_IF_TAKEN:
		branch = &list->moved.items[step->instruction];
		put_conditional_jump(assembler, branch->condition ^ 1, instruction_end(branch));
		break;
	case STEP_JUMP:
		put_jump_to_file(assembler, step->address);
		break;
	case STEP_SYSCALL:
		put_syscall(assembler, step->address);
		break;
	}
}

void assemble_stub(struct buffer *stubs, const struct patch_placement *placement,
		   const struct site_list *list, const struct site *site)
{
	struct assembler assembler = { stubs, placement->stub_address, placement };

	for (uint32_t i = 0; i < site->step_count; i++)
		put_step(&assembler, list, &list->steps.items[site->first_step + i]);
}

void assemble_detour(struct buffer *out, uint64_t address, uint32_t size, uint64_t stub)
{
	struct assembler assembler = { .out = out, .origin = address - out->size };

	put_branch(&assembler, OPCODE_JUMP, stub);
	for (uint32_t i = JUMP_SIZE; i < size; i++)
		buffer_put_u8(out, OPCODE_TRAP);
}

void assemble_redirection(struct buffer *out, const struct redirection *redirection)
{
	put_with_distance(out, &redirection->branch,
			  redirection->target - instruction_end(&redirection->branch));
}
