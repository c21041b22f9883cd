// A site is a run of code that is overwritten with a jump to a stub. The stub is a list of steps,
// which say what it does and leave the encoding to the CPU's assembler.
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "base/vector.h"
#include "patch/x86_64/instruction.h"
#include "probe/stub_abi.h"

enum step_kind {
	STEP_EVENT,    // reports `word`, whose function counts from the plan's first
	STEP_HOOK,     // calls the hook `word`
	STEP_MOVED,    // does what `instruction` did
	STEP_IF_TAKEN, // goes on if the conditional jump `instruction` is taken, else past it
	STEP_JUMP,     // goes to `address`
	STEP_SYSCALL,  // hooks the system call at `address`, and leaves by its sequel
};

struct step {
	enum step_kind kind;
	uint32_t word;
	union {
		uint64_t address;
		size_t instruction; // an index in the site list's `moved`
	};
};

struct site {
	uint64_t address;
	uint32_t size;
	uint32_t first_step, step_count;
};

// A branch that is aimed elsewhere where it stands, and needs no stub.
struct redirection {
	struct instruction branch;
	uint64_t target;
};

struct site_list {
	VECTOR(struct site) sites;
	VECTOR(struct step) steps;
	VECTOR(struct instruction) moved;
	VECTOR(struct redirection) redirections;
	struct map claimed; // a bit for each byte that no new site may overwrite or copy
};

void site_list_deinit(struct site_list *list);

bool site_list_is_free(const struct site_list *list, uint64_t address, uint64_t size);
void site_list_claim(struct site_list *list, uint64_t address, uint64_t size);

// Claims the bytes, and starts a site to which the calls below add steps.
void site_begin(struct site_list *list, uint64_t address, uint32_t size);
void site_add_word(struct site_list *list, enum step_kind kind, uint32_t word);
void site_add_address(struct site_list *list, enum step_kind kind, uint64_t address);
void site_add_instruction(struct site_list *list, enum step_kind kind,
			  const struct instruction *instruction);

void site_list_redirect(struct site_list *list, const struct instruction *branch, uint64_t target);

// Puts the sites in address order, so that neighbours' stubs share cache lines and pages too.
void site_list_finish(struct site_list *list);
