#include "symbols/unwind/backtrace.h"

#include <string.h>

#include "symbols/elf/vdso.h"
#include "symbols/unwind/unwind_expression.h"

enum {
	WORD = sizeof(uint64_t),
	VDSO_SIZE_LIMIT = 1 << 16,
	RULE_BYTES_LIMIT = 1 << 26, // for a whole walk, which then takes under a second
	SYSCALL_SIZE = 2,
	CONTEXT_REGISTERS_OFFSET = 40,
};

_Static_assert((int)BACKTRACE_REGISTERS == (int)UNWIND_REGISTERS, "both are in DWARF's order");

struct walk {
	const struct backtrace_source *source;
	struct frame_registers registers;
	bool was_interrupted;
	uint64_t rule_bytes;
	struct elf_file *vdso; // opened when it is first met
	struct unwind_table vdso_unwind;
};

struct frame {
	struct frame_rules rules;
	bool returns_from_signal;
	uint64_t base;
};

static void walk_deinit(struct walk *walk)
{
	unwind_table_deinit(&walk->vdso_unwind);
	if (walk->vdso)
		elf_file_destroy(walk->vdso);
}

static bool succeeds(struct error *error)
{
	error_free(error);
	return !error;
}

static bool find_code(struct walk *walk, uint64_t address, struct loaded_code *code)
{
	const struct backtrace_source *source = walk->source;

	if (source->find_code(source->context, address, code))
		return true;
	if (!source->vdso || address - source->vdso >= VDSO_SIZE_LIMIT)
		return false;
	if (!walk->vdso && !(succeeds(vdso_open(&walk->vdso)) &&
			     succeeds(unwind_table_init(&walk->vdso_unwind, walk->vdso))))
		return false;
	*code = (struct loaded_code){ walk->vdso, &walk->vdso_unwind,
				      source->vdso - walk->vdso->segments.items[0].address };
	return true;
}

static const struct unwind_entry *find_entry(const struct unwind_table *table, uint64_t address)
{
	VECTOR_FOR_EACH(entry, &table->linkage)
		if (address >= entry->start && address < entry->end)
			return entry;
	return unwind_table_find(table, address);
}

// musl's way back from a handler has no rules, but is known by its code.
static bool is_in_sigreturn(struct elf_file *file, uint64_t pc)
{
	// mov $SYS_rt_sigreturn, %rax; syscall
	static const uint8_t code[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
	const uint8_t *at_mov = elf_file_bytes(file, pc, sizeof(code));
	const uint8_t *at_syscall =
		elf_file_bytes(file, pc + SYSCALL_SIZE - sizeof(code), sizeof(code));

	return (at_mov && memcmp(at_mov, code, sizeof(code)) == 0) ||
	       (at_syscall && memcmp(at_syscall, code, sizeof(code)) == 0);
}

static struct frame sigreturn_frame(void)
{
	// Where x86-64's ucontext_t has each, whichever CPU this is.
	static const uint8_t places[UNWIND_REGISTERS] = { 13, 12, 14, 11, 9, 8, 10, 15, 0,
							  1,  2,  3,  4,  5, 6, 7,  16 };
	struct frame frame = {
		.rules.base = { UNWIND_STACK_POINTER, CONTEXT_REGISTERS_OFFSET },
		.returns_from_signal = true,
	};

	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		frame.rules.registers[i] =
			(struct register_rule){ RULE_AT_OFFSET, (uint64_t)places[i] * WORD };
	return frame;
}

static struct frame empty_frame(void)
{
	return (struct frame){
		.rules.base = { UNWIND_STACK_POINTER, WORD },
		.rules.registers[UNWIND_RETURN_ADDRESS] = { RULE_AT_OFFSET, (uint64_t)-WORD },
	};
}

static bool find_rules(struct walk *walk, uint64_t pc, struct frame *frame)
{
	// A call that never returns may be its function's last instruction.
	uint64_t inside = walk->was_interrupted ? pc : pc - 1;
	struct loaded_code code;

	if (!find_code(walk, inside, &code))
		return false;
	const struct unwind_entry *entry = find_entry(code.unwind, inside - code.load_bias);

	if (entry) {
		walk->rule_bytes += entry->initial_rules.size + entry->rules.size;
		frame->returns_from_signal = entry->signal_frame;
		return walk->rule_bytes <= RULE_BYTES_LIMIT &&
		       succeeds(frame_rules_at(entry, inside - code.load_bias, &frame->rules));
	}
	if (is_in_sigreturn(code.file, pc - code.load_bias))
		*frame = sigreturn_frame();
	else if (walk->was_interrupted && elf_file_in_plt(code.file, pc - code.load_bias))
		*frame = empty_frame(); // lld writes no rules for the PLT
	else
		return false;
	return true;
}

static bool find_base(const struct walk *walk, struct frame *frame)
{
	const struct frame_rules *rules = &frame->rules;

	if (rules->base.base == FRAME_BASE_IS_EXPRESSION)
		return unwind_expression_evaluate(rules->base_expression, walk->source,
						  &walk->registers, NULL, &frame->base);
	if (!frame_register(&walk->registers, rules->base.base, &frame->base))
		return false;
	frame->base += rules->base.offset;
	return true;
}

static bool read_saved(const struct walk *walk, size_t number, uint64_t slot, uint64_t *value)
{
	if (walk->source->read_word(walk->source->context, slot, value))
		return true;
	// An epilogue's rules still name the slots that it has popped, which a copy may leave out.
	return walk->was_interrupted && number != UNWIND_RETURN_ADDRESS &&
	       slot < walk->registers.values[UNWIND_STACK_POINTER] &&
	       frame_register(&walk->registers, number, value);
}

static bool recover(const struct walk *walk, const struct frame *frame, size_t number,
		    uint64_t *value)
{
	const struct register_rule *rule = &frame->rules.registers[number];
	uint64_t found = frame->base + rule->operand;

	if (rule->kind == RULE_UNCHANGED && number == UNWIND_STACK_POINTER) {
		*value = frame->base;
		return true;
	}
	if (rule->kind == RULE_UNCHANGED)
		return number != UNWIND_RETURN_ADDRESS &&
		       frame_register(&walk->registers, number, value);
	if (rule->kind == RULE_IN_REGISTER)
		return frame_register(&walk->registers, rule->operand, value);
	if (rule->kind == RULE_UNDEFINED)
		return false;
	if ((rule->kind == RULE_AT_EXPRESSION || rule->kind == RULE_IS_EXPRESSION) &&
	    !unwind_expression_evaluate(rule->expression, walk->source, &walk->registers,
					&frame->base, &found))
		return false;
	if (rule->kind == RULE_AT_OFFSET || rule->kind == RULE_AT_EXPRESSION)
		return read_saved(walk, number, found, value);
	*value = found;
	return true;
}

static bool move_to_caller(struct walk *walk, const struct frame *frame)
{
	struct frame_registers caller = { 0 };
	uint64_t sp, pc;

	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		if (!recover(walk, frame, i, &caller.values[i]))
			caller.lost |= 1u << i;
	if (!frame_register(&caller, UNWIND_STACK_POINTER, &sp) ||
	    !frame_register(&caller, UNWIND_RETURN_ADDRESS, &pc))
		return false;
	// Callers lie higher, but for a handler's own stack, and code such as vfork and longjmp.
	if (sp <= walk->registers.values[UNWIND_STACK_POINTER] && !frame->returns_from_signal &&
	    !walk->was_interrupted)
		return false;
	walk->registers = caller;
	walk->was_interrupted = frame->returns_from_signal;
	return true;
}

bool backtrace_walk(const struct backtrace_source *source,
		    const uint64_t registers[BACKTRACE_REGISTERS], stack_frames *frames)
{
	CLEANUP(walk_deinit) struct walk walk = { source, .was_interrupted = true };

	memcpy(walk.registers.values, registers, sizeof(walk.registers.values));
	for (size_t depth = 0; depth < BACKTRACE_FRAME_LIMIT; depth++) {
		struct stack_frame found = { walk.registers.values[UNWIND_RETURN_ADDRESS], 0,
					     walk.was_interrupted };
		struct frame frame;

		if (!find_rules(&walk, found.pc, &frame) || !find_base(&walk, &frame)) {
			VECTOR_PUSH(frames, found);
			return false;
		}
		if (frame.rules.registers[UNWIND_RETURN_ADDRESS].kind == RULE_UNDEFINED) {
			VECTOR_PUSH(frames, found);
			return true;
		}
		found.return_slot = frame.base - WORD;
		if (!frame.returns_from_signal)
			VECTOR_PUSH(frames, found);
		if (!move_to_caller(&walk, &frame))
			return false;
	}
	return false;
}
