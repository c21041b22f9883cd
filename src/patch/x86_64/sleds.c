// Makes sites of XRay's sleds. An entry or tail sled jumps over its padding, and an exit sled is
// the return itself with padding after it. The map is not trusted: a sled counts only if its bytes
// are right, and it stands where %rsp must point at the return address.
#include "patch/x86_64/sleds.h"

#include "patch/planner.h"

enum {
	EXIT_PADDING_SIZE = 10,
	ENTRY_OFFSET_LIMIT = 64
};

struct sled_function {
	struct planner *planner;
	const struct function *function;
	uint32_t number;
	const struct sled *sleds, *entry;
	size_t sled_count;
	struct code code; // the whole function, or nothing if its extent is unknown
};

static void sled_function_deinit(struct sled_function *subject)
{
	code_deinit(&subject->code);
}

static bool decode_at(struct code *code, uint64_t address, struct instruction *instruction)
{
	const struct address_range *range = elf_file_code_at(code->file, address);

	if (!range)
		return false;
	uint64_t left = range->end - address;
	size_t size = left < INSTRUCTION_SIZE_LIMIT ? left : INSTRUCTION_SIZE_LIMIT;
	const uint8_t *bytes = elf_file_bytes(code->file, address, size);

	return bytes && decode(code->decoder, bytes, size, address, instruction);
}

static bool is_padding(struct code *code, uint64_t address, uint64_t size)
{
	return code_padding_at(code, address, address + size, size) == size;
}

bool is_jump_sled(struct code *code, uint64_t address)
{
	struct instruction jump;

	return decode_at(code, address, &jump) && jump.operation == OPERATION_JUMP &&
	       jump.size == 2 && jump.target == address + JUMP_SLED_SIZE &&
	       is_padding(code, address + jump.size, JUMP_SLED_SIZE - jump.size);
}

static bool is_at_start(struct sled_function *subject, uint64_t address)
{
	uint64_t at = subject->function->address;
	struct instruction before;

	if (address - at > ENTRY_OFFSET_LIMIT)
		return false;
	while (at < address && decode_at(&subject->code, at, &before) &&
	       (before.operation == OPERATION_NOP || before.operation == OPERATION_LANDING))
		at += before.size;
	return at == address;
}

static const char *check_entry(struct sled_function *subject)
{
	for (size_t i = 0; i < subject->sled_count && !subject->entry; i++)
		if (subject->sleds[i].kind == SLED_ENTRY)
			subject->entry = &subject->sleds[i];
	if (!subject->entry)
		return "no XRay sled at its entry";
	if (!is_jump_sled(&subject->code, subject->entry->address) ||
	    !site_list_is_free(subject->planner->sites, subject->entry->address, JUMP_SLED_SIZE))
		return "its entry sled is damaged";
	if (!is_at_start(subject, subject->entry->address))
		return "its entry sled is not at its start";
	return NULL;
}

static uint64_t leaving_address(const struct sled *sled)
{
	return sled->address + (sled->kind == SLED_TAIL ? JUMP_SLED_SIZE : 0);
}

static bool is_boundary(const struct code *code, uint64_t address)
{
	uint32_t index = code_index_at(code, address);

	return index == NO_INSTRUCTION || code->instructions.items[index].address == address;
}

// Finds the return or jump that an exit or tail sled stands for.
static bool check_exit(struct sled_function *subject, const struct sled *sled,
		       struct instruction *leaving)
{
	struct code *code = &subject->code;
	const struct site_list *sites = subject->planner->sites;

	if (!is_boundary(code, sled->address) || !decode_at(code, leaving_address(sled), leaving))
		return false;
	if (sled->kind == SLED_TAIL)
		return is_jump_sled(code, sled->address) &&
		       site_list_is_free(sites, sled->address, JUMP_SLED_SIZE) &&
		       (leaving->operation == OPERATION_JUMP ||
			leaving->operation == OPERATION_CONDITIONAL_JUMP ||
			leaving->operation == OPERATION_COMPUTED_JUMP ||
			leaving->operation == OPERATION_POINTER_JUMP);
	// With return thunks, a jump takes the place of the return.
	return (leaving->operation == OPERATION_RETURN || leaving->operation == OPERATION_JUMP) &&
	       is_padding(code, instruction_end(leaving), EXIT_PADDING_SIZE) &&
	       site_list_is_free(sites, sled->address, leaving->size + EXIT_PADDING_SIZE);
}

static bool has_sled(const struct sled_function *subject, const struct instruction *instruction)
{
	for (size_t i = 0; i < subject->sled_count; i++)
		if (subject->sleds[i].kind != SLED_ENTRY &&
		    leaving_address(&subject->sleds[i]) == instruction->address)
			return true;
	return false;
}

// An indirect jump with no sled is a switch. A jump to the very end is to unreachable code.
static bool is_exit(const struct sled_function *subject, const struct instruction *instruction)
{
	const struct address_range *range = &subject->code.range;

	if (!instruction_is_direct_jump(instruction))
		return instruction->operation == OPERATION_RETURN;
	if (instruction->target >= range->start && instruction->target <= range->end)
		return false;
	const struct function *reached =
		function_table_find(subject->planner->functions, instruction->target);

	return !reached || !reached->is_part;
}

static const char *check_exits(struct sled_function *subject)
{
	uint64_t previous_end = subject->entry->address + JUMP_SLED_SIZE;
	struct instruction leaving;
	size_t exit_sleds = 0;

	for (size_t i = 0; i < subject->sled_count; i++) {
		const struct sled *sled = &subject->sleds[i];

		if (sled->kind == SLED_ENTRY)
			continue;
		bool overlaps = sled->address + JUMP_SIZE > subject->entry->address &&
				sled->address < previous_end;

		if (overlaps || !check_exit(subject, sled, &leaving))
			return "an exit sled is damaged";
		if (sled->address > subject->entry->address)
			previous_end = sled->address + JUMP_SLED_SIZE;
		exit_sleds++;
	}
	if (!exit_sleds && !subject->code.instructions.count)
		return "an exit has no XRay sled";
	VECTOR_FOR_EACH(instruction, &subject->code.instructions)
		if (is_exit(subject, instruction) && !has_sled(subject, instruction))
			return "an exit has no XRay sled";
	return NULL;
}

static void add_entry_site(struct sled_function *subject, enum site_kind kind)
{
	struct site_list *sites = subject->planner->sites;
	uint64_t address = subject->entry->address;

	site_begin(sites, address, JUMP_SIZE);
	site_list_claim(sites, address, JUMP_SLED_SIZE);
	add_entry_steps(subject->planner, subject->function->address,
			site_word(subject->number, kind));
	site_add_address(sites, STEP_JUMP, address + JUMP_SLED_SIZE);
}

static void add_exit_site(struct sled_function *subject, const struct sled *sled)
{
	struct site_list *sites = subject->planner->sites;
	struct instruction leaving;

	if (!check_exit(subject, sled, &leaving))
		return;
	site_begin(sites, sled->address, JUMP_SIZE);
	site_list_claim(sites, sled->address, JUMP_SLED_SIZE);
	if (sled->kind == SLED_EXIT) {
		site_add_word(sites, STEP_EVENT, site_word(subject->number, SITE_RETURN));
		site_add_instruction(sites, STEP_MOVED, &leaving);
		return;
	}
	// clang 14 puts the sled before a conditional jump, which is an exit only when taken.
	if (leaving.operation == OPERATION_CONDITIONAL_JUMP)
		site_add_instruction(sites, STEP_IF_TAKEN, &leaving);
	site_add_word(sites, STEP_EVENT, site_word(subject->number, SITE_TAIL));
	site_add_address(sites, STEP_JUMP, leaving.address);
}

// When a function starts with a loop, clang puts the entry sled inside it. A turn of the loop is
// no call, so its jump is aimed past the sled. A tail call to itself has a sled, and is left.
static void redirect_loops(struct sled_function *subject)
{
	struct site_list *sites = subject->planner->sites;
	uint64_t body = subject->entry->address + JUMP_SLED_SIZE;

	VECTOR_FOR_EACH(jump, &subject->code.instructions)
		if (instruction_is_direct_jump(jump) &&
		    jump->target >= subject->function->address &&
		    jump->target <= subject->entry->address && jump->address >= body &&
		    !has_sled(subject, jump) && site_list_is_free(sites, jump->address, jump->size))
			site_list_redirect(sites, jump, body);
}

static void decode_function(struct sled_function *subject)
{
	const struct function *function = subject->function;

	if (!code_decode(&subject->code,
			 (struct address_range){ function->address,
						 function->address + function->size }))
		subject->code.instructions.count = 0;
}

void plan_sleds(struct planner *planner, uint32_t number)
{
	struct planned_function *planned = &planner->plan->functions.items[number];
	const struct function *function = function_table_find(planner->functions, planned->address);
	CLEANUP(sled_function_deinit)
	struct sled_function subject = {
		.planner = planner,
		.function = function,
		.number = number,
	};

	code_init(&subject.code, planner->file, planner->decoder);
	subject.sled_count = sled_map_find(&planner->sleds, function->address, &subject.sleds);
	planned->reason = check_entry(&subject);
	if (planned->reason)
		return;
	decode_function(&subject);
	planner->sites->unit = FIRST_FUNCTION_UNIT + number;
	planned->entry_offset = (uint8_t)(subject.entry->address - function->address);
	planned->reason = check_exits(&subject);
	planned->tracing = planned->reason ? TRACING_ENTRY_ONLY : TRACING_FULL;
	add_entry_site(&subject, planned->reason ? SITE_ENTER_ONLY : SITE_ENTER);
	for (size_t i = 0; i < subject.sled_count && !planned->reason; i++)
		if (subject.sleds[i].kind != SLED_ENTRY)
			add_exit_site(&subject, &subject.sleds[i]);
	redirect_loops(&subject);
}
