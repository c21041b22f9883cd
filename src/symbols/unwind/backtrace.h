// Walks a stopped thread's stack by the files' unwind rules. It reads only through the caller, so a
// copy of the stack serves, and it trusts neither the stack nor the rules.
#pragma once

#include "symbols/unwind/eh_frame.h"

enum {
	BACKTRACE_REGISTERS = 17, // in DWARF's order, so that %rsp is 7 and %rip is 16
	BACKTRACE_FRAME_LIMIT = 1 << 18,
};

struct loaded_code {
	struct elf_file *file;
	const struct unwind_table *unwind;
	uint64_t load_bias;
};

struct backtrace_source {
	void *context;
	bool (*read_word)(void *context, uint64_t address, uint64_t *word);
	// False where no file is loaded. The vDSO is none.
	bool (*find_code)(void *context, uint64_t address, struct loaded_code *code);
	uint64_t vdso; // where the process has it, or 0
};

struct stack_frame {
	uint64_t pc;          // the next instruction to run: for a caller, the return address
	uint64_t return_slot; // where its own return address lies, or 0 if that is not known
	bool was_interrupted; // so `pc` is no return address: the innermost, or beneath a signal
};

typedef VECTOR(struct stack_frame) stack_frames;

// Appends the frames, innermost first, and leaves out those of signal returns. Returns whether it
// reached the outermost one. A frame in code without rules, such as a JIT's or most of musl, is the
// last: nothing is guessed. Only the last frame can lack a return slot.
bool backtrace_walk(const struct backtrace_source *source,
		    const uint64_t registers[BACKTRACE_REGISTERS], stack_frames *frames);
