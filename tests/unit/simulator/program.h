// Random programs and kernels, as x86-64 bytes and as the steps that a machine takes through them.
#pragma once

#include "fake_code.h"

enum action {
	DO_NOTHING,
	DO_BRANCH,        // at random, to `target`
	DO_TAIL_BRANCH,   // the same, to a function
	DO_JUMP,          // to `target`
	DO_TAIL_JUMP,     // the same, to a function or a stub
	DO_SWITCH,        // through a register, to `target`
	DO_CALL,          // of `target`
	DO_INDIRECT_CALL, // of any function
	DO_INDIRECT_JUMP, // to any function
	DO_BARE_CALL,     // which never returns
	DO_RETURN_JUMP,   // to any function
	DO_RETURN,
	DO_SETJMP,
	DO_CHECK_JUMP, // a branch that is taken if no call has used setjmp
	DO_LONGJMP,
	DO_CHECK_THROW, // a branch that is taken if no call catches
	DO_THROW,
	DO_XBEGIN, // it may abort to `target`
	DO_SYSCALL,
	DO_SIGRETURN,
	DO_LEAVE_KERNEL,
	DO_PICK_TASK, // a branch that is never taken
	DO_SWITCH_TASK,
};

// Addresses are as they run.
struct step {
	uint64_t address, end, target;
	enum action action;
	const char *function; // that the trace shows, if it begins here
	uint64_t pad;         // where an exception lands that passes through this call, or 0
	bool is_stub;
	bool is_atomic; // no interrupt comes before it
};

struct program_features {
	bool has_thunks;  // retpolines and return thunks
	bool has_jumps;   // longjmp and exceptions
	bool is_stripped; // its thunks and .cold parts have no names
};

struct space {
	VECTOR(struct step) steps;  // by address
	VECTOR(uint64_t) functions; // each calls only later ones directly, and the last none
};

struct program {
	struct code_map map;
	struct space user, kernel;
	uint64_t start, restorer;                         // the user's
	uint64_t syscall_entry, irq_entry, ret_from_fork; // the kernel's
};

void program_init(struct program *program, struct program_features features, uint64_t seed);
void program_deinit(struct program *program);

const struct step *program_step(const struct program *program, uint64_t address);
