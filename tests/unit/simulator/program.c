#include "program.h"

#include "../unit.h"
#include "base/memory.h"
#include "base/numbers.h"

enum {
	FUNCTIONS = 10,
	PIECES_MAX = 8,
	SLOT = 256, // each function, part and stub begins at a multiple of this
};

// The slots of an image. Function N is at FIRST_FUNCTION + 2 * N, and its .cold part follows.
enum slot {
	PLT = 1,
	THUNK,
	RETURN_THUNK,
	SETJMP,
	LONGJMP,
	UNWINDER,
	RESTORER,
	START,
	SYSCALL_ENTRY = SETJMP,
	IRQ_ENTRY,
	RET_FROM_FORK,
	SWITCH_ASM,
	SWITCH_TO,
	FIRST_FUNCTION,
};

struct assembler {
	struct program_features features;
	uint64_t *random;
	struct code_image *image;
	struct space *space;
	uint64_t bias;
	unsigned index; // of the function that is being written
};

#define PUT(as, action, literal) put(as, action, literal, sizeof(literal) - 1)
#define BRANCH(as, action, literal, to) branch(as, action, literal, sizeof(literal) - 1, to)

static uint64_t here(const struct assembler *as)
{
	return as->bias + as->image->bytes.size;
}

static uint64_t slot_address(const struct assembler *as, unsigned slot)
{
	return as->bias + (uint64_t)slot * SLOT;
}

static bool one_in(struct assembler *as, unsigned count)
{
	return !random_below(as->random, count);
}

static struct step *put(struct assembler *as, enum action action, const char *bytes, size_t size)
{
	struct step step = { here(as), here(as) + size, .action = action };

	buffer_put(&as->image->bytes, bytes, size);
	return VECTOR_PUSH(&as->space->steps, step);
}

static struct step *branch(struct assembler *as, enum action action, const char *opcode,
			   size_t size, uint64_t target)
{
	struct step *step = put(as, action, opcode, size);

	step->end += sizeof(uint32_t);
	step->target = target;
	buffer_put_u32(&as->image->bytes, (uint32_t)(target - step->end));
	return step;
}

static void put_plain(struct assembler *as)
{
	static const char *const plain[] = {
		"\x90",                 // nop
		"\x48\x89\xe5",         // mov %rsp,%rbp
		"\xf3\x0f\x1e\xfa",     // endbr64
		"\xf3\xaa",             // rep stosb
		"\xc5\xf8\x77",         // vzeroupper, whose opcode is that of ja
		"\x66\x0f\x70\xc1\x1b", // pshufd, whose opcode is that of jo
		"\x05\xe8\xc3\xe9\xcc", // add, with branches in its operand
	};
	const char *bytes = plain[random_below(as->random, ARRAY_LENGTH(plain))];

	put(as, DO_NOTHING, bytes, strlen(bytes));
}

// Returns the index of its first step.
static size_t begin(struct assembler *as, unsigned slot)
{
	assert_true(here(as) <= slot_address(as, slot));
	while (here(as) < slot_address(as, slot))
		buffer_put_u8(&as->image->bytes, 0xcc);
	return as->space->steps.count;
}

static void add_span(struct assembler *as, size_t first, struct code_function *function,
		     bool is_part)
{
	uint64_t start = as->space->steps.items[first].address - as->bias;

	VECTOR_PUSH(&as->image->spans,
		    (struct fake_span){ start, as->image->bytes.size, function, is_part });
}

static struct code_function *name(struct assembler *as, size_t first, const char *symbol,
				  bool is_shown)
{
	struct step *step = &as->space->steps.items[first];
	struct code_function *function = fake_function(as->image, step->address - as->bias, symbol);

	add_span(as, first, function, false);
	step->function = is_shown ? function->symbol : NULL;
	return function;
}

static void put_speculation_trap(struct assembler *as)
{
	BRANCH(as, DO_BARE_CALL, "\xe8", here(as) + 9);
	buffer_put_text(&as->image->bytes, "\xf3\x90\xeb\xfc");
}

static void put_retpoline(struct assembler *as)
{
	put_speculation_trap(as);
	PUT(as, DO_NOTHING, "\x48\x89\x04\x24");
	PUT(as, DO_RETURN_JUMP, "\xc3");
}

static void put_return_thunk(struct assembler *as)
{
	put_speculation_trap(as);
	PUT(as, DO_NOTHING, "\x48\x8d\x64\x24\x08");
	PUT(as, DO_RETURN, "\xc3");
}

static void put_inline_retpoline(struct assembler *as)
{
	uint64_t label = BRANCH(as, DO_JUMP, "\xe9", here(as) + 19)->end;

	put_retpoline(as);
	BRANCH(as, DO_CALL, "\xe8", label);
}

// A later function, or a stub that leads to any.
static uint64_t pick_callee(struct assembler *as)
{
	if (one_in(as, 4))
		return slot_address(as, as->features.has_thunks && one_in(as, 2) ? THUNK : PLT);

	unsigned later = as->index + 1 + random_below(as->random, FUNCTIONS - 1 - as->index);

	return slot_address(as, FIRST_FUNCTION + 2 * later);
}

static void put_call(struct assembler *as)
{
	if (as->features.has_thunks && one_in(as, 5))
		put_inline_retpoline(as);
	else if (one_in(as, 3))
		PUT(as, DO_INDIRECT_CALL, "\xff\xd0");
	else
		BRANCH(as, DO_CALL, "\xe8", pick_callee(as));
}

static void put_service(struct assembler *as)
{
	if (as->image->module.is_kernel)
		BRANCH(as, DO_CALL, "\xe8", slot_address(as, SWITCH_ASM));
	else if (!as->features.has_jumps || one_in(as, 3))
		PUT(as, DO_SYSCALL, "\x0f\x05");
	else if (one_in(as, 2))
		BRANCH(as, DO_SETJMP, "\xe8", slot_address(as, SETJMP));
	else
		BRANCH(as, DO_CALL, "\xe8", slot_address(as, one_in(as, 2) ? LONGJMP : UNWINDER));
}

static void put_oddity(struct assembler *as)
{
	if (one_in(as, 3)) {
		BRANCH(as, DO_NOTHING, "\xe8", here(as) + 5);
	} else if (one_in(as, 2)) {
		BRANCH(as, DO_XBEGIN, "\xc7\xf8", here(as) + 9);
		PUT(as, DO_NOTHING, "\x0f\x01\xd5");
	} else {
		struct step *jump = PUT(as, DO_SWITCH, "\xff\xe0");

		jump->target = jump->end + 1;
		PUT(as, DO_NOTHING, "\x90");
	}
}

// `first` is the first step of the function, or of its part.
static void put_piece(struct assembler *as, size_t first)
{
	uint64_t kind = random_below(as->random, 12);
	bool is_leaf = as->index == FUNCTIONS - 1;

	put_plain(as);
	if (kind == 0) {
		struct step *loop = PUT(as, DO_BRANCH, "\xe2\x01");

		loop->target = loop->end + 1;
		PUT(as, DO_NOTHING, "\x90");
	} else if (kind == 1) {
		size_t back = first + random_below(as->random, as->space->steps.count - first);

		// Nothing leads into the middle of a retpoline.
		if (back == first || as->space->steps.items[back].action == DO_INDIRECT_CALL)
			BRANCH(as, DO_BRANCH, "\x0f\x85", as->space->steps.items[back].address);
	} else if (kind == 2) {
		put_oddity(as);
	} else if (kind == 3 && !is_leaf) {
		BRANCH(as, DO_TAIL_BRANCH, "\x0f\x84", pick_callee(as));
	} else if (kind < 7 && !is_leaf) {
		put_service(as);
	} else if (!is_leaf) {
		put_call(as);
	}
}

static void put_ending(struct assembler *as)
{
	bool is_leaf = as->index == FUNCTIONS - 1;

	if (!is_leaf && one_in(as, 4))
		BRANCH(as, DO_TAIL_JUMP, "\xe9", pick_callee(as));
	else if (!is_leaf && one_in(as, 8))
		PUT(as, DO_INDIRECT_JUMP, "\x41\xff\xe3");
	else if (as->features.has_thunks && one_in(as, 3))
		BRANCH(as, DO_JUMP, "\xe9", slot_address(as, RETURN_THUNK));
	else if (as->features.has_thunks && one_in(as, 3))
		put_return_thunk(as);
	else
		PUT(as, DO_RETURN, "\xf3\xc3");
}

// It comes after the last of the steps from `first`, and some of their calls land on it.
static void put_pad(struct assembler *as, size_t first, uint64_t onward)
{
	if (!as->features.has_jumps || as->image->module.is_kernel)
		return;
	for (struct step *step = as->space->steps.items + first;
	     step <= VECTOR_LAST(&as->space->steps); step++) {
		if ((step->action == DO_CALL || step->action == DO_INDIRECT_CALL) &&
		    one_in(as, 3)) {
			step->pad = here(as);
			VECTOR_PUSH(&as->image->pads,
				    (struct fake_pad){ step->end - as->bias, here(as) - as->bias });
		}
	}
	BRANCH(as, DO_JUMP, "\xe9", onward);
}

static void put_cold_part(struct assembler *as, struct code_function *whole, uint64_t onward)
{
	size_t first = begin(as, FIRST_FUNCTION + 2 * as->index + 1);
	uint64_t start = as->image->bytes.size;

	put_piece(as, first);
	put_piece(as, first);
	BRANCH(as, DO_JUMP, "\xe9", onward);
	put_pad(as, first, onward);
	add_span(as, first,
		 as->features.is_stripped ? fake_function(as->image, start, NULL) : whole, true);
}

static void put_function(struct assembler *as)
{
	unsigned slot = FIRST_FUNCTION + 2 * as->index;
	size_t first = begin(as, slot);
	AUTO_FREE char *symbol =
		xasprintf("%c%u", as->image->module.is_kernel ? 'k' : 'f', as->index);

	VECTOR_PUSH(&as->space->functions, here(as));
	for (uint64_t pieces = random_below(as->random, PIECES_MAX >> as->image->module.is_kernel);
	     pieces--;)
		put_piece(as, first);

	uint64_t onward = BRANCH(as, DO_BRANCH, "\x0f\x8c", slot_address(as, slot + 1))->end;

	put_ending(as);
	put_pad(as, first, onward);
	put_cold_part(as, name(as, first, symbol, true), onward);
}

// A stripped thunk may have no unwind entry either.
static void put_stubs(struct assembler *as)
{
	size_t first = begin(as, PLT);

	PUT(as, DO_NOTHING, "\xf3\x0f\x1e\xfa");
	BRANCH(as, DO_INDIRECT_JUMP, "\xff\x25", 0);
	add_span(as, first, NULL, false);

	first = begin(as, THUNK);
	put_retpoline(as);
	if (!as->features.is_stripped)
		name(as, first, "__x86_indirect_thunk_rax", false);

	first = begin(as, RETURN_THUNK);
	put_return_thunk(as);
	name(as, first, as->features.is_stripped ? NULL : "__x86_return_thunk", false);
	VECTOR_FOR_EACH(step, &as->space->steps)
		step->is_stub = true;
}

// It returns if it has nowhere to go.
static void put_jumper(struct assembler *as, enum slot slot, const char *symbol, enum action check)
{
	size_t first = begin(as, slot);

	BRANCH(as, check, "\x0f\x84", here(as) + 8);
	PUT(as, check + 1, "\xff\xe2");
	PUT(as, DO_RETURN, "\xc3");
	name(as, first, symbol, true);
}

static void put_library(struct assembler *as, struct program *program)
{
	size_t first = begin(as, SETJMP);

	PUT(as, DO_RETURN, "\xc3");
	name(as, first, "_setjmp", true);
	put_jumper(as, LONGJMP, "longjmp", DO_CHECK_JUMP);
	put_jumper(as, UNWINDER, "_Unwind_RaiseException", DO_CHECK_THROW);

	first = begin(as, RESTORER);
	program->restorer = here(as);
	PUT(as, DO_NOTHING, "\x48\xc7\xc0\x0f\0\0\0");
	PUT(as, DO_SIGRETURN, "\x0f\x05");
	name(as, first, "__restore_rt", false);

	first = begin(as, START);
	program->start = here(as);
	PUT(as, DO_INDIRECT_CALL, "\xff\xd0");
	PUT(as, DO_SYSCALL, "\x0f\x05");
	BRANCH(as, DO_JUMP, "\xe9", program->start);
	name(as, first, "_start", true);
}

static uint64_t put_entry(struct assembler *as, enum slot slot, const char *symbol,
			  const char *exit)
{
	size_t first = begin(as, slot);

	PUT(as, DO_NOTHING, "\x0f\x01\xf8")->is_atomic = true;
	PUT(as, DO_INDIRECT_CALL, "\xff\xd0");
	put(as, DO_LEAVE_KERNEL, exit, strlen(exit))->is_atomic = true;
	name(as, first, symbol, true);
	return slot_address(as, slot);
}

static void put_kernel(struct assembler *as, struct program *program)
{
	program->syscall_entry = put_entry(as, SYSCALL_ENTRY, "entry_SYSCALL_64", "\x48\x0f\x07");
	program->irq_entry = put_entry(as, IRQ_ENTRY, "asm_common_interrupt", "\x48\xcf");
	program->ret_from_fork = put_entry(as, RET_FROM_FORK, "ret_from_fork", "\xf2\x0f\x01\xca");

	size_t first = begin(as, SWITCH_ASM);

	BRANCH(as, DO_PICK_TASK, "\x0f\x84", here(as))->is_atomic = true;
	BRANCH(as, DO_SWITCH_TASK, "\xe9", slot_address(as, SWITCH_TO))->is_atomic = true;
	name(as, first, "__switch_to_asm", true);

	first = begin(as, SWITCH_TO);
	PUT(as, DO_RETURN, "\xc3")->is_atomic = true;
	name(as, first, "__switch_to", true);
}

void program_init(struct program *program, struct program_features features, uint64_t seed)
{
	*program = (struct program){ 0 };
	fake_map_init(&program->map);
	for (int is_kernel = 0; is_kernel < 2; is_kernel++) {
		struct assembler as = { features, &seed, &program->map.images[is_kernel],
					is_kernel ? &program->kernel : &program->user,
					is_kernel ? KERNEL_BIAS : USER_BIAS };

		put_stubs(&as);
		(is_kernel ? put_kernel : put_library)(&as, program);
		for (; as.index < FUNCTIONS; as.index++)
			put_function(&as);
	}
}

void program_deinit(struct program *program)
{
	fake_map_deinit(&program->map);
	VECTOR_DEINIT(&program->user.steps);
	VECTOR_DEINIT(&program->user.functions);
	VECTOR_DEINIT(&program->kernel.steps);
	VECTOR_DEINIT(&program->kernel.functions);
}

static int compare_with_step(const void *address, const void *step)
{
	return compare_numbers(*(const uint64_t *)address, ((const struct step *)step)->address);
}

const struct step *program_step(const struct program *program, uint64_t address)
{
	const struct space *space = address >> 63 ? &program->kernel : &program->user;
	const struct step *step = VECTOR_SEARCH(&space->steps, &address, compare_with_step);

	assert_non_null(step);
	return step;
}
