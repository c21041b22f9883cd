#include "patch/x86_64/detours.h"

enum {
	PATH_LENGTH_LIMIT = 8,
	TRIES_PER_INSTRUCTION = 64,
	SHORT_REACH = 128,
};

// A short jump to an island costs a jump more, and making the island moves more code.
enum island_effort {
	ISLANDS_NONE,
	ISLANDS_FOUND,
	ISLANDS_MADE,
};

struct checkpoint {
	size_t doors, absorbed, changes;
};

static struct checkpoint checkpoint_of(const struct detours *detours)
{
	return (struct checkpoint){ detours->doors.count, detours->absorbed.count,
				    detours->changes.count };
}

static bool keep_if(struct detours *detours, struct checkpoint checkpoint, bool succeeded)
{
	if (succeeded)
		return true;
	detours->doors.count = checkpoint.doors;
	detours->absorbed.count = checkpoint.absorbed;
	for (; detours->changes.count > checkpoint.changes; detours->changes.count--)
		*VECTOR_LAST(&detours->changes)->marks = VECTOR_LAST(&detours->changes)->before;
	return false;
}

// Undoes whatever `action` did if it fails.
#define ATTEMPT(detours, action)                                                                   \
	({                                                                                         \
		struct checkpoint checkpoint = checkpoint_of(detours);                             \
		keep_if(detours, checkpoint, action);                                              \
	})

static void change_marks(struct detours *detours, uint64_t address, uint64_t size, uint8_t removed,
			 uint8_t added)
{
	for (uint8_t *marks = body_marks(detours->body, address); size--; marks++) {
		VECTOR_PUSH(&detours->changes, (struct mark_change){ marks, *marks });
		*marks = (*marks & ~removed) | added;
	}
}

static bool is_spare(const struct detours *detours, uint64_t address, uint64_t size)
{
	for (const uint8_t *marks = body_marks(detours->body, address); size--; marks++)
		if (!(*marks & MARK_SPARE))
			return false;
	return true;
}

static void add_door(struct detours *detours, struct door door)
{
	change_marks(detours, door.address, door.size, MARK_SPARE, MARK_USED);
	VECTOR_PUSH(&detours->doors, door);
}

static const struct instruction *instruction_at(const struct detours *detours, uint32_t index)
{
	return &detours->body->code.instructions.items[index];
}

static bool can_copy(const struct detours *detours, uint32_t index)
{
	const struct body *body = detours->body;
	bool lends = !detours->takes_entry && !detours->takes_exits;

	// A lender may have its own turn still to come.
	if (lends && (index <= body->entry || body_is_exit(body, index)))
		return false;
	return body->roles.items[index].can_move && !detours_copy(detours, index) &&
	       instruction_is_movable(instruction_at(detours, index));
}

static void copy(struct detours *detours, uint32_t index)
{
	const struct instruction *instruction = instruction_at(detours, index);
	bool is_target = code_is_target(&detours->body->code, index);

	change_marks(detours, instruction->address, 1, 0, MARK_COPIED);
	change_marks(detours, instruction->address + is_target, instruction->size - is_target, 0,
		     MARK_SPARE);
}

static bool only_follows_copy(const struct detours *detours, uint32_t index)
{
	const struct body *body = detours->body;

	return index < body->code.instructions.count && body_is_fallen_into(body, index) &&
	       detours_copy(detours, index - 1) && !code_is_target(&body->code, index);
}

static bool extend_copy(struct detours *detours, uint32_t index)
{
	if (!only_follows_copy(detours, index) || !can_copy(detours, index))
		return false;
	copy(detours, index);
	return true;
}

// A hook's stub is as good as a copy, if the caller sees to the ways into it.
static bool absorb_hook(struct detours *detours, uint32_t index)
{
	uint64_t address = instruction_at(detours, index)->address;

	if (!detours->takes_entry || !detours->body->roles.items[index].is_claimed ||
	    !site_list_find_detour(detours->body->sites, address))
		return false;
	VECTOR_PUSH(&detours->absorbed, address);
	change_marks(detours, address, JUMP_SIZE, 0, MARK_SPARE);
	return true;
}

// Copies the instruction, and as many after it as a door of `size` bytes in its place covers.
static bool clear_room(struct detours *detours, uint32_t index, uint64_t size)
{
	uint64_t address = instruction_at(detours, index)->address;

	copy(detours, index);
	while (!is_spare(detours, address + 1, size - 1))
		if (!extend_copy(detours, ++index))
			return only_follows_copy(detours, index) && absorb_hook(detours, index);
	return true;
}

static uint64_t door_label(const struct detours *detours, uint32_t index)
{
	uint64_t address = instruction_at(detours, index)->address;

	return detours->takes_entry && index == detours->body->entry ? entry_label(address)
								     : address;
}

static void add_door_at(struct detours *detours, uint32_t index, enum door_kind kind, uint64_t size)
{
	add_door(detours, (struct door){ instruction_at(detours, index)->address,
					 door_label(detours, index), kind, (uint8_t)size });
}

static bool open_long_door(struct detours *detours, uint32_t index)
{
	if (!clear_room(detours, index, JUMP_SIZE))
		return false;
	add_door_at(detours, index, DOOR_JUMP, JUMP_SIZE);
	return true;
}

// The places where an island may start.
static struct address_range short_reach(const struct detours *detours, uint64_t from)
{
	struct address_range section = detours->body->section;

	return (struct address_range){
		from > section.start + SHORT_REACH ? from - SHORT_REACH : section.start,
		from + SHORT_REACH < section.end ? from + SHORT_REACH : section.end,
	};
}

static uint64_t find_island(const struct detours *detours, struct address_range reach)
{
	for (uint64_t at = reach.start; at < reach.end; at++)
		if (is_spare(detours, at, JUMP_SIZE))
			return at;
	return 0;
}

static uint64_t extend_to_island(struct detours *detours, uint32_t index,
				 struct address_range reach)
{
	uint64_t start = instruction_at(detours, index)->address, island;

	if (start > reach.start + JUMP_SIZE)
		reach.start = start - JUMP_SIZE;
	do {
		uint64_t end = instruction_end(instruction_at(detours, index++));

		island = find_island(
			detours,
			(struct address_range){ reach.start, end < reach.end ? end : reach.end });
	} while (!island && index < detours->body->code.instructions.count &&
		 instruction_at(detours, index)->address < reach.end + JUMP_SIZE &&
		 (detours_copy(detours, index) || extend_copy(detours, index)));
	return island;
}

// Making a copy longer costs nothing at run time, so that comes before a new door.
static uint64_t make_island(struct detours *detours, struct address_range reach)
{
	const struct code *code = &detours->body->code;
	uint32_t first = reach.start > code->range.start ? code_index_at(code, reach.start) : 0;
	uint64_t island = 0;

	for (int new_door = 0; new_door < 2; new_door++)
		for (uint32_t i = first; i < code->instructions.count &&
					 instruction_at(detours, i)->address < reach.end;
		     i++)
			if (can_copy(detours, i) &&
			    ATTEMPT(detours,
				    (new_door ? open_long_door(detours, i)
					      : extend_copy(detours, i)) &&
					    (island = extend_to_island(detours, i, reach))))
				return island;
	return 0;
}

// Ends the short jump at `door` on an island, from which a long one goes to `label`.
static bool add_short_door(struct detours *detours, struct door door, uint64_t label)
{
	uint64_t from = door.address + door.size;
	struct address_range reach = short_reach(detours, from);

	door.target = find_island(detours, reach);
	if (!door.target && detours->island_effort == ISLANDS_MADE)
		door.target = make_island(detours, reach);
	if (!door.target) {
		detours->wanted_island = from;
		return false;
	}
	VECTOR_PUSH(&detours->doors, door);
	add_door(detours,
		 (struct door){ door.target, label, DOOR_JUMP, JUMP_SIZE, .is_island = true });
	return true;
}

static bool open_short_door(struct detours *detours, uint32_t index)
{
	struct door door = { instruction_at(detours, index)->address, .kind = DOOR_SHORT_JUMP,
			     .size = SHORT_JUMP_SIZE };

	if (!clear_room(detours, index, door.size))
		return false;
	change_marks(detours, door.address, door.size, MARK_SPARE, MARK_USED);
	return add_short_door(detours, door, door_label(detours, index));
}

static bool divert(struct detours *detours, uint32_t index, int depth, bool with_islands);

// Sees to it that a direct jump goes to the copy of its target.
static bool divert_jump(struct detours *detours, uint32_t index, int depth, bool with_islands)
{
	const struct instruction *jump = instruction_at(detours, index);
	struct door field = { jump->address + jump->relative_offset, jump->target, DOOR_BRANCH,
			      jump->relative_size };

	if (detours_copy(detours, index))
		return true;
	if (!detours->body->roles.items[index].can_move)
		return false;
	if (field.size == sizeof(int32_t)) {
		VECTOR_PUSH(&detours->doors, field);
		return true;
	}
	if (divert(detours, index, depth, false))
		return true;
	field.kind = DOOR_SHORT_BRANCH;
	return with_islands && field.size == 1 &&
	       (ATTEMPT(detours, add_short_door(detours, field, jump->target)) ||
		divert(detours, index, depth, true));
}

static bool divert_jumps_to(struct detours *detours, uint32_t index, int depth, bool with_islands)
{
	const struct arrivals *arrivals = detours->body->code.arrivals.items;

	for (uint32_t jump = arrivals[index].first_jump; jump != NO_INSTRUCTION;
	     jump = arrivals[jump].next_jump)
		if (!divert_jump(detours, jump, depth, with_islands))
			return false;
	return true;
}

static bool divert_ways_to(struct detours *detours, uint32_t index, int depth, bool with_islands)
{
	const struct body *body = detours->body;

	if (!depth || body->code.arrivals.items[index].from_elsewhere)
		return false;
	copy(detours, index);
	return (!body_is_fallen_into(body, index) ||
		divert(detours, index - 1, depth - 1, with_islands)) &&
	       divert_jumps_to(detours, index, depth - 1, with_islands);
}

static bool divert(struct detours *detours, uint32_t index, int depth, bool with_islands)
{
	if (detours_copy(detours, index))
		return true;
	if (!can_copy(detours, index) || !detours->tries_left)
		return false;
	detours->tries_left--;
	if (ATTEMPT(detours, open_long_door(detours, index)) ||
	    ATTEMPT(detours, divert_ways_to(detours, index, depth, false)))
		return true;
	return with_islands && (ATTEMPT(detours, open_short_door(detours, index)) ||
				ATTEMPT(detours, divert_ways_to(detours, index, depth, true)));
}

// Where a call comes within the first five bytes, the door is a call that ends where that one did.
// The processor then expects the return address that the stub goes on to push.
static bool open_call_door(struct detours *detours)
{
	const struct body *body = detours->body;
	uint32_t index = body->entry;

	for (; !instruction_is_call(instruction_at(detours, index)); index++) {
		if (!can_copy(detours, index) || body_is_exit(body, index) ||
		    instruction_is_direct_jump(instruction_at(detours, index)))
			return false;
		copy(detours, index);
		if (!only_follows_copy(detours, index + 1))
			return false;
	}
	const struct instruction *call = instruction_at(detours, index);
	uint64_t size = instruction_end(call) - instruction_at(detours, body->entry)->address;

	if (size < JUMP_SIZE || size > INSTRUCTION_SIZE_LIMIT || call->is_stack_based ||
	    !body->roles.items[index].can_move)
		return false;
	copy(detours, index);
	add_door_at(detours, body->entry, DOOR_CALL, size);
	return true;
}

static bool divert_entry(struct detours *detours)
{
	uint32_t entry = detours->body->entry;

	if (detours->absorbed.count &&
	    detours->absorbed.items[0] == instruction_at(detours, entry)->address)
		return true;
	if (absorb_hook(detours, entry)) {
		add_door_at(detours, entry, DOOR_JUMP, JUMP_SIZE);
		return true;
	}
	return divert(detours, entry, 0, detours->island_effort != ISLANDS_NONE) ||
	       (detours->island_effort == ISLANDS_FOUND &&
		ATTEMPT(detours, open_call_door(detours)));
}

// Goes on after a failure, so that all that can do without islands have their room first.
static bool divert_goals(struct detours *detours)
{
	const struct body *body = detours->body;
	bool all_done = !detours->takes_entry || divert_entry(detours);

	for (uint32_t i = 0; detours->takes_exits && i < body->code.instructions.count; i++)
		if (body_is_exit(body, i))
			all_done &= divert(detours, i, PATH_LENGTH_LIMIT,
					   detours->island_effort != ISLANDS_NONE);
	return all_done;
}

static bool divert_all(struct detours *detours)
{
	for (detours->island_effort = ISLANDS_NONE; !divert_goals(detours);
	     detours->island_effort++)
		if (detours->island_effort == ISLANDS_MADE)
			return false;
	// A jump back to the entry is a turn of a loop, and goes past the event.
	detours->island_effort = ISLANDS_MADE;
	for (uint32_t i = 0; detours->takes_entry && i <= detours->body->entry; i++)
		if (!divert_jumps_to(detours, i, PATH_LENGTH_LIMIT, true))
			return false;
	return true;
}

static void begin(struct detours *detours, struct body *body, bool entry, bool exits)
{
	detours->body = body;
	detours->takes_entry = entry;
	detours->takes_exits = exits;
	detours->doors.count = detours->absorbed.count = detours->changes.count = 0;
	detours->tries_left = TRIES_PER_INSTRUCTION * body->code.instructions.count;
	detours->wanted_island = 0;
}

bool detours_plan(struct detours *detours, struct body *body, bool entry, bool exits)
{
	begin(detours, body, entry, exits);
	return ATTEMPT(detours, divert_all(detours));
}

bool detours_lend_island(struct detours *detours, struct body *body, uint64_t from)
{
	begin(detours, body, false, false);
	return !body->exit_hazard && make_island(detours, short_reach(detours, from));
}

void detours_deinit(struct detours *detours)
{
	VECTOR_DEINIT(&detours->doors);
	VECTOR_DEINIT(&detours->absorbed);
	VECTOR_DEINIT(&detours->changes);
}
