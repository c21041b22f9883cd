#include "patch/x86_64/copies.h"

struct copier {
	struct site_list *sites;
	struct unit_graph *units;
	const struct detours *detours;
	const struct body *body;
	uint32_t function;
};

static bool is_new_copy(const struct copier *copier, uint32_t index)
{
	return index < copier->body->code.instructions.count &&
	       detours_copy(copier->detours, index) && !copier->body->roles.items[index].was_copied;
}

static bool has_door(const struct copier *copier, const struct instruction *instruction)
{
	return *body_marks(copier->body, instruction->address) & MARK_USED;
}

static size_t begin_entry(const struct copier *copier)
{
	const struct body *body = copier->body;
	uint64_t address = body->code.instructions.items[body->entry].address;

	site_begin_copy(copier->sites, address, entry_label(address));
	VECTOR_FOR_EACH(door, &copier->detours->doors)
		if (door->kind == DOOR_CALL)
			site_add_word(copier->sites, STEP_UNDO_CALL, 0);
	if (body->roles.items[body->entry].is_claimed)
		site_take_stack_mark(copier->sites, site_list_find_detour(copier->sites, address));
	size_t event = copier->sites->steps.count;

	site_add_word(copier->sites, STEP_EVENT, site_word(copier->function, SITE_ENTER));
	if (body->entry)
		site_add_address(copier->sites, STEP_LABEL, body->code.range.start);
	return event;
}

static void add_instruction(const struct copier *copier, uint32_t index)
{
	const struct instruction *instruction = &copier->body->code.instructions.items[index];
	enum leaving leaving = copier->body->roles.items[index].leaving;
	uint32_t tail_call = site_word(copier->function, SITE_TAIL);
	struct site_list *sites = copier->sites;

	if (instruction->operation == OPERATION_NOP && !instruction->is_hint)
		return;
	if (instruction_is_direct_jump(instruction) &&
	    address_range_holds(copier->body->code.range, instruction->target)) {
		site_add_instruction(sites, STEP_LOCAL_BRANCH, instruction);
	} else if (leaving == LEAVING_NEVER || !copier->detours->takes_exits) {
		site_add_instruction(sites, STEP_MOVED, instruction);
	} else if (leaving == LEAVING_BY_RETURN) {
		site_add_word(sites, STEP_EVENT, site_word(copier->function, SITE_RETURN));
		site_add_instruction(sites, STEP_MOVED, instruction);
	} else if (leaving == LEAVING_BY_JUMP) {
		site_add_tail_call(sites, instruction, tail_call, (struct address_range){ 0 });
	} else {
		struct address_range inside = copier->body->code.range;

		inside.start++;
		site_add_tail_call(sites, instruction, tail_call, inside);
	}
}

static void end_run(const struct copier *copier, uint32_t last)
{
	const struct instruction *instruction = &copier->body->code.instructions.items[last];
	uint64_t next = instruction_end(instruction);

	if (!instruction_falls_through(instruction) || instruction_is_call(instruction))
		return;
	if (copier->body->roles.items[last].runs_off && copier->detours->takes_exits)
		site_add_word(copier->sites, STEP_EVENT, site_word(copier->function, SITE_TAIL));
	site_add_address(copier->sites,
			 next < copier->body->code.range.end ? STEP_LOCAL_JUMP : STEP_JUMP, next);
}

static void absorb(const struct copier *copier, uint64_t hooked)
{
	const struct body *body = copier->body;
	struct site_list *sites = copier->sites;

	unit_graph_add_need(copier->units, site_list_absorb(sites, hooked), sites->unit,
			    UNIT_PRESENT);
	if (hooked == body->code.instructions.items[body->entry].address)
		return;
	site_begin_copy(sites, hooked, 0);
	site_add_address(sites, STEP_ORIGIN, hooked);
	site_add_address(sites, STEP_LOCAL_JUMP, hooked);
}

static void add_doors(const struct copier *copier)
{
	const struct code *code = &copier->body->code;

	VECTOR_FOR_EACH(address, &copier->detours->absorbed)
		absorb(copier, *address);
	VECTOR_FOR_EACH(door, &copier->detours->doors) {
		if (door->kind == DOOR_BRANCH || door->kind == DOOR_SHORT_BRANCH) {
			uint32_t branch = code_index_at(code, door->address);

			if (detours_copy(copier->detours, branch))
				continue;
			*body_marks(copier->body, code->instructions.items[branch].address) |=
				MARK_USED;
		}
		VECTOR_PUSH(&copier->sites->doors, *door)->unit = copier->sites->unit;
	}
}

size_t add_copies(struct site_list *sites, struct unit_graph *units, const struct detours *detours,
		  uint32_t function)
{
	const struct body *body = detours->body;
	const struct copier copier = { sites, units, detours, body, function };
	size_t entry_step = 0;
	bool in_run = false;

	for (uint32_t i = 0; i < body->code.instructions.count; i++) {
		const struct instruction *instruction = &body->code.instructions.items[i];
		bool is_entry = detours->takes_entry && i == body->entry;

		if (is_entry)
			entry_step = begin_entry(&copier);
		if (!is_new_copy(&copier, i)) {
			if (is_entry)
				site_add_address(sites, STEP_LOCAL_JUMP, instruction->address);
			continue;
		}
		if (!in_run && !is_entry)
			site_begin_copy(sites, instruction->address, instruction->address);
		else if (code_is_target(&body->code, i) || has_door(&copier, instruction))
			site_add_address(sites, STEP_LABEL, instruction->address);
		// A thread that is about to run the entry takes its door, and so reports the call.
		if (!is_entry)
			site_add_address(sites, STEP_ORIGIN, instruction->address);
		add_instruction(&copier, i);
		in_run = instruction_falls_through(instruction) &&
			 !instruction_is_call(instruction) && is_new_copy(&copier, i + 1);
		if (!in_run)
			end_run(&copier, i);
	}
	add_doors(&copier);
	return entry_step;
}
