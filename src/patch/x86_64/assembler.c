// Nothing that a stub adds changes the flags, and every branch out of it takes its long form.
#include "patch/x86_64/assembler.h"

#include <string.h>

enum opcode {
	OPCODE_ESCAPE = 0x0f,
	OPCODE_IDLE_PREFIX = 0x2e, // %cs, which 64-bit code ignores
	OPCODE_PUSH = 0x68,
	OPCODE_SHORT_CONDITIONAL = 0x70, // plus the condition
	OPCODE_LONG_CONDITIONAL = 0x80,  // after the escape, plus the condition
	OPCODE_TRAP = 0xcc,
	OPCODE_JRCXZ = 0xe3,
	OPCODE_CALL = 0xe8,
	OPCODE_JUMP = 0xe9,
	OPCODE_SHORT_JUMP = 0xeb,
};

// What the middle of the ModRM byte makes of the opcode 0xff.
enum operand_use {
	OPERAND_JUMP = 4 << 3,
	OPERAND_PUSH = 6 << 3,
	OPERAND_USE_MASK = 7 << 3,
};

struct assembler {
	struct buffer *out;
	uint64_t origin; // where the buffer's first byte will lie
	const struct patch_placement *placement;
	struct stub_assembly *assembly;
	uint32_t unit;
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
	if (!placement->recipes)
		return NULL;
	const struct function_recipes *all = &placement->recipes[site_function_of(word)];
	const struct recipe *recipe = site_kind_of(word) == SITE_RETURN ? &all->exit : &all->entry;

	if (site_kind_of(word) == SITE_TAIL)
		recipe = &all->tail;
	return recipe->count ? recipe : NULL;
}

static void put_report(struct assembler *assembler, uint32_t word)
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

static void put_event(struct assembler *assembler, uint32_t word)
{
	struct patch_image *image = assembler->assembly->image;
	size_t start = assembler->out->size;
	bool leaves = site_kind_of(word) == SITE_RETURN || site_kind_of(word) == SITE_TAIL;

	put_report(assembler, word);
	if (image)
		VECTOR_PUSH(&image->events,
			    (struct stub_event){
				    (uint32_t)start,
				    assembler->unit,
				    { OPCODE_SHORT_JUMP,
				      (uint8_t)(assembler->out->size - start - MUTE_SIZE) },
				    leaves ? UNIT_REPORTS_EXITS : UNIT_REPORTS_ENTRY });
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

static void put_relocated(struct assembler *assembler, const struct instruction *instruction)
{
	uint64_t new_end = assembler->origin + assembler->out->size + instruction->size;

	put_with_distance(assembler->out, instruction,
			  assembler->placement->load_bias + instruction->target - new_end);
}

// Does something else with the operand of an indirect jump or call.
static void put_operand(struct assembler *assembler, const struct instruction *branch,
			enum operand_use use)
{
	put_relocated(assembler, branch);
	uint8_t *modrm =
		assembler->out->bytes + assembler->out->size - branch->size + branch->modrm_offset;

	*modrm = (*modrm & ~OPERAND_USE_MASK) | use;
}

// The callee sees the original return address, so that it can unwind through its caller.
static void put_moved_call(struct assembler *assembler, const struct instruction *call)
{
	bool is_direct = call->operation == OPERATION_CALL;

	PUT(assembler, 0xff, 0x35); // push DISTANCE(%rip)
	buffer_put_u32(assembler->out, is_direct ? JUMP_SIZE : call->size);
	if (is_direct)
		put_jump_to_file(assembler, call->target);
	else
		put_operand(assembler, call, OPERAND_JUMP);
	buffer_put_u64(assembler->out, assembler->placement->load_bias + instruction_end(call));
}

static void put_moved(struct assembler *assembler, const struct instruction *instruction)
{
	if (instruction->operation == OPERATION_JUMP)
		put_jump_to_file(assembler, instruction->target);
	else if (instruction->operation == OPERATION_CONDITIONAL_JUMP)
		put_conditional_jump(assembler, instruction->condition, instruction->target);
	else if (instruction_is_call(instruction))
		put_moved_call(assembler, instruction);
	else
		put_relocated(assembler, instruction);
}

static void put_restoring_flags(struct assembler *assembler)
{
	PUT(assembler, 0x9d);                                  // popf
	PUT(assembler, 0x48, 0x8d, 0xa4, 0x24, 0x88, 0, 0, 0); // lea 136(%rsp), %rsp
}

// Does the jump here if it stays inside, and otherwise goes on.
static void put_jump_if_inside(struct assembler *assembler, const struct tail_call *call)
{
	enum {
		CONDITION_NOT_BELOW = 3
	};

	PUT(assembler, 0x48, 0x8d, 0x64, 0x24, 0x80); // lea -128(%rsp), %rsp
	put_operand(assembler, &call->jump, OPERAND_PUSH);
	PUT(assembler, 0x9c, 0x50); // pushf; push %rax
	PUT(assembler, 0x48, 0x8d); // lea START(%rip), %rax
	put_branch(assembler, 0x05, assembler->placement->load_bias + call->inside.start);
	PUT(assembler, 0x48, 0x29, 0x44, 0x24, 0x10); // sub %rax, 16(%rsp)
	PUT(assembler, 0x58);                         // pop %rax
	PUT(assembler, 0x48, 0x81, 0x7c, 0x24, 0x08); // cmpq $SIZE, 8(%rsp)
	buffer_put_u32(assembler->out, (uint32_t)(call->inside.end - call->inside.start));
	size_t outside =
		put_forward_branch(assembler, OPCODE_SHORT_CONDITIONAL | CONDITION_NOT_BELOW);

	put_restoring_flags(assembler);
	put_moved(assembler, &call->jump);
	land(assembler, outside);
	put_restoring_flags(assembler);
}

static void put_tail_call(struct assembler *assembler, const struct tail_call *call, uint32_t word)
{
	if (call->jump.operation == OPERATION_CONDITIONAL_JUMP) {
		size_t not_taken = put_forward_branch(
			assembler, OPCODE_SHORT_CONDITIONAL | (call->jump.condition ^ 1));

		put_event(assembler, word);
		put_jump_to_file(assembler, call->jump.target);
		land(assembler, not_taken);
		return;
	}
	if (call->inside.start < call->inside.end)
		put_jump_if_inside(assembler, call);
	put_event(assembler, word);
	put_moved(assembler, &call->jump);
}

static void put_label(struct assembler *assembler, uint64_t label)
{
	if (assembler->assembly->image)
		*map_insert(&assembler->assembly->labels, label) = assembler->out->size;
}

static void put_origin(struct assembler *assembler, uint64_t address)
{
	if (assembler->assembly->image)
		VECTOR_PUSH(&assembler->assembly->image->resume_points,
			    (struct resume_point){ assembler->placement->load_bias + address,
						   (uint32_t)assembler->out->size,
						   assembler->unit });
}

// For the jump that was just put.
static void prefer_label(struct assembler *assembler, uint64_t target)
{
	if (assembler->assembly->image)
		VECTOR_PUSH(&assembler->assembly->local_jumps,
			    (struct local_jump){ assembler->out->size, target });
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
	case STEP_ORIGIN:
		put_origin(assembler, step->address);
		break;
	case STEP_LABEL:
		put_label(assembler, step->address);
		break;
	case STEP_LOCAL_JUMP:
		put_jump_to_file(assembler, step->address);
		prefer_label(assembler, step->address);
		break;
	case STEP_LOCAL_BRANCH:
		branch = &list->moved.items[step->instruction];
		put_moved(assembler, branch);
		prefer_label(assembler, branch->target);
		break;
	case STEP_TAIL_CALL:
		put_tail_call(assembler, &list->tail_calls.items[step->tail_call], step->word);
		break;
	case STEP_UNDO_CALL:
		PUT(assembler, 0x48, 0x8d, 0x64, 0x24, 0x08); // lea 8(%rsp), %rsp
		break;
	}
}

void assemble_stub(struct stub_assembly *assembly, const struct site *site)
{
	const struct site_list *list = assembly->list;
	struct assembler assembler = { assembly->stubs, assembly->placement->stub_address,
				       assembly->placement, assembly, site->unit };

	if (site->label)
		put_label(&assembler, site->label);
	for (uint32_t i = 0; i < site->step_count; i++)
		put_step(&assembler, list, &list->steps.items[site->first_step + i]);
}

void assemble_local_jumps(struct stub_assembly *assembly)
{
	VECTOR_FOR_EACH(jump, &assembly->local_jumps) {
		const uint64_t *copy = map_find(&assembly->labels, jump->target);
		uint32_t distance = copy ? (uint32_t)(*copy - jump->offset) : 0;

		if (copy)
			memcpy(assembly->stubs->bytes + jump->offset - sizeof(distance), &distance,
			       sizeof(distance));
	}
}

void assemble_door(struct buffer *out, const struct stub_assembly *assembly,
		   const struct door *door)
{
	const struct patch_placement *placement = assembly->placement;
	uint64_t end = door->address + door->size;

	if (door->kind == DOOR_SHORT_JUMP || door->kind == DOOR_SHORT_BRANCH) {
		if (door->kind == DOOR_SHORT_JUMP)
			buffer_put_u8(out, OPCODE_SHORT_JUMP);
		buffer_put_u8(out, (uint8_t)(door->target - end));
		return;
	}
	uint64_t stub = placement->stub_address + *map_find(&assembly->labels, door->target);

	for (int i = JUMP_SIZE; i < door->size; i++)
		buffer_put_u8(out, OPCODE_IDLE_PREFIX);
	if (door->kind != DOOR_BRANCH)
		buffer_put_u8(out, door->kind == DOOR_CALL ? OPCODE_CALL : OPCODE_JUMP);
	buffer_put_u32(out, (uint32_t)(stub - placement->load_bias - end));
}

void stub_assembly_deinit(struct stub_assembly *assembly)
{
	map_deinit(&assembly->labels);
	VECTOR_DEINIT(&assembly->local_jumps);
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

uint64_t island_target(uint64_t address, const uint8_t *bytes)
{
	int32_t distance;

	memcpy(&distance, bytes + 1, sizeof(distance));
	return address + JUMP_SIZE + (uint64_t)distance;
}
