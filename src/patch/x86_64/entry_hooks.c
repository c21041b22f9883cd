// Hooks the functions that load libraries or move the stack pointer, by moving their first
// instructions into a stub. These run with the same %rsp as before and the stub then jumps back,
// so the function's return address and unwind information hold as they are.
#include <string.h>

#include "base/memory.h"
#include "patch/planner.h"
#include "patch/x86_64/sleds.h"

#define LOADER_FUNCTION "_dl_debug_state"
#define INTERCEPTOR_PREFIX "__interceptor_"

static const struct hooked_function {
	const char *name;
	enum probe_hook hook;
} hooked_functions[] = {
	{ LOADER_FUNCTION, HOOK_LOADER },
	{ "longjmp", HOOK_LONGJMP },
	{ "_longjmp", HOOK_LONGJMP },
	{ "siglongjmp", HOOK_LONGJMP },
	{ "__longjmp_chk", HOOK_LONGJMP },
	{ "makecontext", HOOK_MAKECONTEXT },
	{ "swapcontext", HOOK_SWAPCONTEXT },
	{ "setcontext", HOOK_SETCONTEXT },
	{ "__cxa_begin_catch", HOOK_STACK_MARK },
	{ "_Unwind_RaiseException", HOOK_STACK_MARK },
	{ "_Unwind_Resume", HOOK_STACK_MARK },
	{ "_Unwind_Resume_or_Rethrow", HOOK_STACK_MARK },
	{ "_Unwind_ForcedUnwind", HOOK_STACK_MARK },
	{ "__call_tls_dtors", HOOK_STACK_MARK }, // a cancelled thread's first call, once unwound
};

static const struct hooked_function *hooked_function_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(hooked_functions); i++) {
		const char *wanted = hooked_functions[i].name;

		if (name[0] != wanted[0] || name[1] != wanted[1])
			continue;
		size_t length = strlen(wanted);

		if (strncmp(name, wanted, length) == 0 && (!name[length] || name[length] == '@'))
			return &hooked_functions[i];
	}
	return NULL;
}

// A sanitizer's stand-in goes on to the real function, which has the hook.
static bool is_interceptor(const struct symbol_table *symbols, const struct symbol *symbol)
{
	VECTOR_FOR_EACH(alias, &symbols->list)
		if (alias->address == symbol->address && strstr(alias->name, INTERCEPTOR_PREFIX))
			return true;
	return false;
}

static struct entry_hook *hook_at(const struct planner *planner, uint64_t function)
{
	VECTOR_FOR_EACH(hook, &planner->entry_hooks)
		if (hook->symbol->address == function)
			return hook;
	return NULL;
}

static bool has_dynamic_name(struct elf_file *file, const char *name)
{
	struct address_range table;
	const uint8_t *names = elf_file_loaded_section(file, ".dynstr", &table)
				       ? elf_file_bytes(file, table.start, table.end - table.start)
				       : NULL;

	return names && memmem(names, table.end - table.start, name, strlen(name) + 1);
}

void find_entry_hooks(struct planner *planner)
{
	bool has_swap = false;

	VECTOR_FOR_EACH(symbol, &planner->symbols->list) {
		const struct hooked_function *known = hooked_function_named(symbol->name);

		if (known && symbol->binding != SYMBOL_RESOLVER &&
		    !hook_at(planner, symbol->address) && !is_interceptor(planner->symbols, symbol))
			VECTOR_PUSH(&planner->entry_hooks,
				    (struct entry_hook){ .symbol = symbol, .hook = known->hook });
		has_swap |= known && known->hook == HOOK_SWAPCONTEXT;
	}
	planner->plan->swaps_contexts = has_swap ? planner->file->is_program
						 : has_dynamic_name(planner->file, "swapcontext");
}

static void add_entry_hook_step(struct planner *planner, uint64_t function)
{
	struct entry_hook *hook = hook_at(planner, function);

	if (hook) {
		site_add_word(planner->sites, STEP_HOOK, hook->hook);
		unit_graph_add_need(planner->units, UNIT_OF_HOOKS, planner->sites->unit,
				    UNIT_PRESENT);
		hook->planned = true;
	}
}

void add_entry_steps(struct planner *planner, uint64_t function, uint32_t word)
{
	const struct entry_hook *hook = hook_at(planner, function);
	bool is_mark = hook && hook->hook == HOOK_STACK_MARK; // see site_take_stack_mark

	if (is_mark)
		add_entry_hook_step(planner, function);
	site_add_word(planner->sites, STEP_EVENT, word);
	if (!is_mark)
		add_entry_hook_step(planner, function);
}

static bool decode_hooked(struct planner *planner, const struct symbol *symbol, struct code *code)
{
	const struct unwind_entry *entry = unwind_table_find(planner->unwind, symbol->address);
	struct address_range range = { symbol->address, symbol->address + symbol->size };

	if (!symbol->size)
		range.end = entry ? entry->end : planner_code_around(planner, symbol->address).end;
	if (!code_decode(code, range))
		return false;
	code_find_arrivals(code);
	code_find_table_targets(code);
	return code_find_returning_jumps(code, planner->unwind);
}

// What lies between a function's end and the next aligned address is dead, if it is all padding
// and no function starts in it.
static uint64_t dead_padding_after(struct planner *planner, struct code *code)
{
	uint64_t end = code->range.end;
	uint64_t limit = planner_code_around(planner, end - 1).end;
	uint64_t aligned = (end + FUNCTION_ALIGNMENT - 1) & ~(uint64_t)(FUNCTION_ALIGNMENT - 1);

	limit = aligned < limit ? aligned : limit;
	return code_padding_at(code, end, limit, limit - end) == limit - end ? limit - end : 0;
}

// Returns the index of the last instruction to move, or NO_INSTRUCTION if there is no room.
static uint32_t find_room(struct planner *planner, struct code *code, uint32_t first)
{
	uint64_t start = code->instructions.items[first].address;

	for (uint32_t i = first; i < code->instructions.count; i++) {
		const struct instruction *last = &code->instructions.items[i];
		uint64_t size = instruction_end(last) - start;

		if ((i > first && code_is_target(code, i)) || code->arrivals.items[i].split ||
		    (!instruction_is_movable(last) && last->operation != OPERATION_CALL))
			break;
		if (size >= JUMP_SIZE)
			return i;
		if (instruction_falls_through(last))
			continue;
		if (i + 1 == code->instructions.count &&
		    size + dead_padding_after(planner, code) >= JUMP_SIZE)
			return i;
		break;
	}
	return NO_INSTRUCTION;
}

static void displace_entry(struct planner *planner, struct code *code, uint32_t first)
{
	uint32_t last_index = find_room(planner, code, first);

	if (last_index == NO_INSTRUCTION)
		return;
	const struct instruction *last = &code->instructions.items[last_index];
	uint64_t start = code->instructions.items[first].address;
	uint32_t size = (uint32_t)(instruction_end(last) - start);

	size = size < JUMP_SIZE ? JUMP_SIZE : size;
	if (!site_list_is_free(planner->sites, start, size))
		return;
	site_begin(planner->sites, start, size);
	add_entry_hook_step(planner, code->range.start);
	for (uint32_t i = first; i <= last_index; i++) {
		const struct instruction *instruction = &code->instructions.items[i];

		if (i > first)
			site_add_address(planner->sites, STEP_ORIGIN, instruction->address);
		site_add_instruction(planner->sites, STEP_MOVED, instruction);
	}
	if (instruction_falls_through(last) && last->operation != OPERATION_CALL)
		site_add_address(planner->sites, STEP_JUMP, instruction_end(last));
}

static void plan_entry_hook(struct planner *planner, const struct entry_hook *hook)
{
	CLEANUP(code_deinit) struct code code;

	code_init(&code, planner->file, planner->decoder);
	if (!decode_hooked(planner, hook->symbol, &code))
		return;
	uint32_t first = code.instructions.items[0].operation == OPERATION_LANDING;

	if (first == code.instructions.count)
		return;
	uint64_t start = code.instructions.items[first].address;
	uint64_t sled = start + (code.instructions.items[first].operation == OPERATION_NOP);

	if (!is_jump_sled(&code, sled)) {
		displace_entry(planner, &code, first);
	} else if (site_list_is_free(planner->sites, sled, JUMP_SLED_SIZE)) {
		site_begin(planner->sites, sled, JUMP_SLED_SIZE);
		add_entry_hook_step(planner, hook->symbol->address);
		site_add_address(planner->sites, STEP_JUMP, sled + JUMP_SLED_SIZE);
	}
}

void plan_entry_hooks(struct planner *planner)
{
	VECTOR_FOR_EACH(hook, &planner->entry_hooks) {
		if (!hook->planned)
			plan_entry_hook(planner, hook);
		if (hook->hook != HOOK_LOADER)
			continue;
		if (hook->planned)
			planner->plan->hooks_loader = true;
		else
			planner_miss_hook(planner, LOADER_FUNCTION);
	}
}
