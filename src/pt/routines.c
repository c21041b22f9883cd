#include "pt/routines.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"

enum {
	RETPOLINE_SIZE_MAX = 64
};

// Compilers' and the kernel's thunks against speculation, and its trampolines of static calls.
static const char *const thunks[] = {
	"__x86_indirect_*",
	"*_return_thunk",
	"__llvm_retpoline_*",
	"__llvm_external_retpoline*",
	"srso_*safe_ret",
	"__SCT__*",
	NULL,
};
static const char *const jump_setters[] = { "*setjmp", "*getcontext", NULL };
static const char *const jumpers[] = { "*longjmp*", "_Unwind_RaiseException", "_Unwind_Resume*",
				       "_Unwind_ForcedUnwind", NULL };
static const char *const stack_switchers[] = { "*swapcontext",  "*setcontext",     "*_fcontext",
					       "*coro*switch*", "*coro*transfer*", NULL };

static bool matches_any(const char *symbol, const char *const *patterns)
{
	while (symbol && *patterns)
		if (fnmatch(*patterns++, symbol, 0) == 0)
			return true;
	return false;
}

void pt_routines_deinit(struct pt_routines *routines)
{
	VECTOR_FOR_EACH(routine, &routines->all)
		free(*routine);
	VECTOR_DEINIT(&routines->all);
	map_deinit(&routines->by_owner);
}

bool pt_is_bare_call(struct code_image *image, const struct pt_instruction *instruction)
{
	if (instruction->operation != PT_OPERATION_CALL ||
	    instruction->target - instruction->end > RETPOLINE_SIZE_MAX ||
	    !pt_is_speculation_trap(image, instruction->end))
		return false;

	// Padding follows a call that never returns, and the next function may be its target.
	struct code_span span = code_image_span(image, instruction->target);

	return !span.function || span.function->address != instruction->target;
}

static bool begins_with_bare_call(const ZydisDecoder *decoder, struct code_image *image,
				  uint64_t address)
{
	struct pt_instruction first = pt_instruction_at(decoder, image, address);

	return pt_is_bare_call(image, &first);
}

static void describe(struct pt_routine *routine, const ZydisDecoder *decoder)
{
	const struct code_function *function = routine->function;

	routine->is_hidden = function->symbol ? matches_any(function->symbol, thunks)
					      : begins_with_bare_call(decoder, routine->image,
								      function->address);
	routine->sets_jump = matches_any(function->symbol, jump_setters);
	routine->jumps_away = matches_any(function->symbol, jumpers);
	routine->switches_stack = matches_any(function->symbol, stack_switchers);
	routine->switches_task = function->module->is_kernel && function->symbol &&
				 strcmp(function->symbol, "__switch_to") == 0;
}

// The owner is a function, or an image for its stubs. A part has another routine when it is called.
static struct pt_routine *routine_of(struct pt_routines *routines, const ZydisDecoder *decoder,
				     struct pt_routine wanted)
{
	uintptr_t owner = wanted.function ? (uintptr_t)wanted.function : (uintptr_t)wanted.image;
	uint64_t *place = map_insert(&routines->by_owner, owner + wanted.is_orphan);

	if (*place)
		return routines->all.items[*place - 1];

	struct pt_routine *routine = *VECTOR_PUSH(&routines->all, NEW(struct pt_routine));

	*place = routines->all.count;
	*routine = wanted;
	if (wanted.function && !wanted.is_orphan)
		describe(routine, decoder);
	return routine;
}

static bool is_orphan(const struct code_span *span)
{
	return span->is_part && span->function->address >= span->start &&
	       span->function->address < span->end;
}

struct pt_whereabouts pt_routines_find(struct pt_routines *routines, const ZydisDecoder *decoder,
				       struct code_image *image, uint64_t address, bool is_called)
{
	struct code_span span = code_image_span(image, address);
	struct pt_routine wanted = { .function = span.function, .image = image };
	bool is_entry = false;

	if (span.function) {
		wanted.is_orphan =
			is_orphan(&span) && !(is_called && span.function->address == address);
		is_entry = !wanted.is_orphan && span.function->address == address;
	} else if (span.is_linkage || begins_with_bare_call(decoder, image, address)) {
		wanted.is_hidden = true;
	} else {
		wanted.function = code_image_nameless(image, address, is_called);
		wanted.is_unknown = !is_called;
		is_entry = is_called;
	}
	return (struct pt_whereabouts){ routine_of(routines, decoder, wanted), span, is_entry };
}
