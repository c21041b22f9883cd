#include "patch/x86_64/syscall_number.h"

#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "patch/x86_64/operands.h"
#include "probe/stub_abi.h"

enum {
	NUMBER_SIGRETURN = 15,
	NUMBER_EXIT = 60,
	QUESTION_LIMIT = 4096
};

// What does the register hold just before this instruction?
struct question {
	uint32_t index;
	ZydisRegister holder;
};

struct tracker {
	const struct code *code;
	VECTOR(struct question) open;
	struct map asked;
	struct syscall_number number;
};

const char *hooked_syscall_name(uint64_t number)
{
	static const uint16_t numbers[] = { HOOKED_SYSCALLS };
	static const char *const names[] = { "clone",       "fork",    "vfork",      "execve",
					     "sigaltstack", "prctl",   "exit_group", "unshare",
					     "setns",       "seccomp", "execveat",   "rseq",
					     "clone3" };

	_Static_assert(ARRAY_LENGTH(numbers) == ARRAY_LENGTH(names), "each number needs a name");
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		if (numbers[i] == number)
			return names[i];
	return NULL;
}

static void ask(struct tracker *tracker, uint32_t index, ZydisRegister holder)
{
	uint64_t *asked = map_insert(&tracker->asked, (uint64_t)index << 32 | holder);

	if (tracker->asked.count > QUESTION_LIMIT)
		tracker->number.is_unknown = true;
	else if (!*asked)
		VECTOR_PUSH(&tracker->open, (struct question){ index, holder });
	*asked = true;
}

static void found_constant(struct tracker *tracker, uint64_t value)
{
	uint32_t number = (uint32_t)value;

	if (hooked_syscall_name(number))
		tracker->number.hooked_name = hooked_syscall_name(number);
	tracker->number.is_stackless |= number == NUMBER_SIGRETURN || number == NUMBER_EXIT;
}

static bool survives_calls(ZydisRegister holder)
{
	return holder == ZYDIS_REGISTER_RBX || holder == ZYDIS_REGISTER_RBP ||
	       (holder >= ZYDIS_REGISTER_R12 && holder <= ZYDIS_REGISTER_R15);
}

// musl's assembly sets only %al, after `xor %eax, %eax`.
static bool follows_clearing(const struct code *code, uint32_t index, ZydisRegister target)
{
	const struct instruction *before = index ? &code->instructions.items[index - 1] : NULL;

	return target == ZYDIS_REGISTER_AL && before && !code_is_target(code, index) &&
	       before->size == 2 && memcmp(before->bytes, "\x31\xc0", 2) == 0;
}

static void follow_write(struct tracker *tracker, uint32_t index,
			 const struct full_instruction *full, ZydisRegister holder)
{
	const ZydisDecodedOperand *target = &full->operands[0], *source = &full->operands[1];
	ZydisMnemonic mnemonic = full->decoded.mnemonic;
	bool is_choice = full->decoded.meta.category == ZYDIS_CATEGORY_CMOV;
	bool is_copy = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVSXD;
	bool is_whole = target->size >= 32;

	if (is_copy && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	    (is_whole || follows_clearing(tracker->code, index, target->reg.value)))
		found_constant(tracker,
			       is_whole ? source->imm.value.u : (uint8_t)source->imm.value.u);
	else if (mnemonic == ZYDIS_MNEMONIC_XOR && is_whole && whole_register(source) == holder)
		found_constant(tracker, 0);
	else if ((is_copy || is_choice) && is_whole && whole_register(source))
		ask(tracker, index, whole_register(source));
	else if (mnemonic != ZYDIS_MNEMONIC_CDQE)
		tracker->number.is_unknown = true;
	if (is_choice || mnemonic == ZYDIS_MNEMONIC_CDQE)
		ask(tracker, index, holder);
}

// What does the register hold just after this instruction?
static void follow(struct tracker *tracker, uint32_t index, ZydisRegister holder)
{
	const struct instruction *instruction = &tracker->code->instructions.items[index];
	bool is_call = instruction_is_call(instruction);
	struct full_instruction full;

	// Nothing reads %rdi after a call, so this one never returns and a function starts after
	// it.
	if (is_call && holder == ZYDIS_REGISTER_RDI)
		tracker->number.is_first_argument = true;
	else if ((is_call && !survives_calls(holder)) ||
		 (instruction->operation == OPERATION_SYSCALL && holder == ZYDIS_REGISTER_RAX) ||
		 !decode_operands(instruction, &full))
		tracker->number.is_unknown = true;
	else if (writes_register(&full, holder))
		follow_write(tracker, index, &full, holder);
	else
		ask(tracker, index, holder);
}

// glibc's and musl's routines both start by loading the thread's flag, `mov (%rdi), %eax`, and
// take the number second.
static bool is_cancellable(const struct code *code, struct question question)
{
	const struct instruction *first = &code->instructions.items[question.index];

	if (first->operation == OPERATION_LANDING && question.index + 1 < code->instructions.count)
		first++;
	return question.holder == ZYDIS_REGISTER_RSI && first->size == 2 &&
	       memcmp(first->bytes, "\x8b\x07", 2) == 0;
}

static void answer(struct tracker *tracker, struct question question)
{
	const struct code *code = tracker->code;
	const struct arrivals *arrivals = &code->arrivals.items[question.index];
	bool is_fallen_into = code_is_fallen_into(code, question.index);

	if (is_fallen_into)
		follow(tracker, question.index - 1, question.holder);
	for (uint32_t jump = arrivals->first_jump; jump != NO_INSTRUCTION;
	     jump = code->arrivals.items[jump].next_jump)
		follow(tracker, jump, question.holder);
	if (!arrivals->from_elsewhere && (is_fallen_into || arrivals->first_jump != NO_INSTRUCTION))
		return;
	if (question.holder == ZYDIS_REGISTER_RDI)
		tracker->number.is_first_argument = true;
	else if (is_cancellable(code, question))
		tracker->number.is_cancellable = true;
	else
		tracker->number.is_unknown = true;
}

struct syscall_number syscall_number_at(const struct code *code, uint32_t index)
{
	struct tracker tracker = { .code = code };

	ask(&tracker, index, ZYDIS_REGISTER_RAX);
	while (tracker.open.count)
		answer(&tracker, tracker.open.items[--tracker.open.count]);
	VECTOR_DEINIT(&tracker.open);
	map_deinit(&tracker.asked);
	return tracker.number;
}
