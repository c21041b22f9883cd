#include "memory/timer/inference.h"

enum {
	// No program is loaded lower, and few members lie further into a structure.
	LOWEST_GLOBAL = 0x400000,
};

struct scene {
	const struct instruction_set *set;
	const struct sampled_function *function;
	const struct registers *registers;
};

static struct instruction decode_at(const struct scene *scene, uint32_t offset)
{
	struct code_run code = scene->function->code;
	struct instruction instruction = { .flow = FLOW_END };

	scene->set->decode(code.bytes + offset, code.size - offset, code.address + offset,
			   &instruction);
	return instruction;
}

static bool falls_through(const struct instruction *instruction)
{
	return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_CONDITIONAL;
}

static bool is_branch_target(const struct scene *scene, uint32_t offset)
{
	uint32_t from;

	return outline_branches_to(scene->function->outline, offset, &from);
}

// A jump changes no register, so one that has just been taken still leads here.
static bool may_follow_indirect_jump(const struct scene *scene, uint32_t offset)
{
	const struct sampled_function *function = scene->function;

	VECTOR_FOR_EACH(start, &function->outline->indirect_jumps) {
		struct instruction jump = decode_at(scene, *start);
		uint64_t target;

		if (formula_value(&jump.target, scene->registers, &target) &&
		    (!jump.jumps_through_memory ||
		     function->read_pointer(function->context, target, &target)) &&
		    target == function->code.address + offset)
			return true;
	}
	return false;
}

// Goes back for as long as there is one way to have come. Nothing shows where an indirect jump
// entered, once other instructions have run.
static size_t trace_path(const struct scene *scene, uint32_t offset, struct instruction *path)
{
	const struct outline *outline = scene->function->outline;
	size_t length = 1;

	path[0] = decode_at(scene, offset);
	while (length < PATH_LENGTH_MAX && !outline->indirect_jumps.count &&
	       !is_branch_target(scene, offset) && outline_previous(outline, offset, &offset)) {
		path[length] = decode_at(scene, offset);
		if (!falls_through(&path[length]))
			break;
		length++;
	}
	return length;
}

// The part of an address that is left, if it is what points to the data and the rest an index. Of
// two unscaled registers either may be the pointer, but no index is as large as one can be.
static bool find_pointer(const struct formula *address, const struct registers *registers,
			 uint64_t *pointer)
{
	uint64_t base, index;
	bool has_base = term_value(address->left, registers, &base);
	bool has_index = term_value(address->right, registers, &index);
	bool is_scaled = address->right.shift || address->right.is_hidden ||
			 (address->right.bits && address->right.bits < 64);

	*pointer = address->constant + (has_base ? base : has_index && !is_scaled ? index : 0);
	if (address->bits < 56)
		return false;
	if (has_base && (is_scaled || !address->left.bits))
		return true;
	if (has_base || (has_index && address->right.bits && !is_scaled))
		return *pointer > UINT32_MAX;
	return !address->right.bits && (int64_t)address->constant >= LOWEST_GLOBAL;
}

static struct inference describe(const struct instruction *instruction, uint64_t ip)
{
	return (struct inference){
		INFERRED_ACCESS,
		{ .ip = ip,
		  .known = MEMORY_IP | MEMORY_LOCKED,
		  .facts = instruction->is_locked ? MEMORY_LOCKED : 0,
		  .op = (uint8_t)instruction->op,
		  .size = instruction->access_size },
	};
}

static void locate(struct inference *found, const struct instruction *instruction,
		   const struct registers *before)
{
	uint64_t address;

	if (!formula_value(&instruction->address, before, &address)) {
		found->nearby = find_pointer(&instruction->address, before, &address) ? address : 0;
	} else if (instruction->is_inexact) {
		found->nearby = address;
	} else {
		found->access.address = address;
		found->access.known |= MEMORY_ADDRESS;
	}
}

static struct inference infer_finished(const struct scene *scene, uint32_t offset)
{
	struct instruction path[PATH_LENGTH_MAX];
	size_t length = trace_path(scene, offset, path);
	struct inference found = describe(path, scene->function->code.address + offset);
	struct registers before = registers_before(path, length, scene->registers);
	uint64_t end;

	if (path->is_string && formula_value(&path->address, scene->registers, &end))
		found.nearby = end - NEARBY_SIZE;
	else
		locate(&found, path, &before);
	return found;
}

// Gives the comparison, if one that was joined to its branch is the only way to `offset`.
static bool follows_fused_pair(const struct scene *scene, uint32_t offset, uint32_t previous,
			       uint32_t *comparison)
{
	const struct outline *outline = scene->function->outline;
	enum flow flow = decode_at(scene, previous).flow;
	uint32_t branch = previous;
	size_t ways = outline_branches_to(outline, offset, &branch) +
		      (flow == FLOW_NEXT || flow == FLOW_CONDITIONAL || flow == FLOW_CALL);

	return ways == 1 && decode_at(scene, branch).flow == FLOW_CONDITIONAL &&
	       !is_branch_target(scene, branch) && outline_previous(outline, branch, comparison) &&
	       decode_at(scene, *comparison).can_fuse && !may_follow_indirect_jump(scene, offset);
}

static struct inference infer_previous(const struct scene *scene, uint32_t offset,
				       uint32_t previous)
{
	uint32_t comparison;

	if (scene->set->fuses_branches && follows_fused_pair(scene, offset, previous, &comparison))
		return infer_finished(scene, comparison);
	if (decode_at(scene, previous).op == MEMORY_OP_UNKNOWN)
		return (struct inference){ INFERRED_NO_ACCESS };
	if (is_branch_target(scene, offset) || may_follow_indirect_jump(scene, offset))
		return (struct inference){ INFERRED_AMBIGUOUS };
	return infer_finished(scene, previous);
}

struct inference infer_access(const struct instruction_set *set,
			      const struct sampled_function *function, uint64_t ip,
			      const struct registers *registers)
{
	const struct scene scene = { set, function, registers };
	uint32_t offset = (uint32_t)(ip - function->code.address), previous = 0;

	if (offset && !outline_previous(function->outline, offset, &previous))
		return (struct inference){ INFERRED_NO_CODE };
	struct instruction next = decode_at(&scene, offset);

	if (next.repeats && registers->values[X86_COUNT_REGISTER]) {
		struct inference found = describe(&next, ip);

		locate(&found, &next, registers);
		return found;
	}
	return offset ? infer_previous(&scene, offset, previous)
		      : (struct inference){ INFERRED_NO_ACCESS };
}
