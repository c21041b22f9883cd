// A site is a place in the code that has a stub. The stub is a list of steps, which say what it
// does and leave the encoding to the CPU's assembler. Either the site itself is overwritten with a
// jump to the stub, or doors lead to the stub's labels. A label is the address of the instruction
// that was copied there.
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "base/vector.h"
#include "patch/x86_64/instruction.h"
#include "probe/stub_abi.h"
#include "symbols/elf/elf_file.h"

enum step_kind {
	STEP_EVENT,        // reports `word`, whose function counts from the plan's first
	STEP_HOOK,         // calls the hook `word`
	STEP_MOVED,        // does what `instruction` did
	STEP_IF_TAKEN,     // goes on if the conditional jump `instruction` is taken, else past it
	STEP_JUMP,         // goes to `address`
	STEP_SYSCALL,      // hooks the system call at `address`, and leaves by its sequel
	STEP_ORIGIN,       // says that what follows stands for the instruction at `address`
	STEP_LABEL,        // names the next step `address`
	STEP_LOCAL_JUMP,   // goes to the label `address` if there is one, else to that address
	STEP_LOCAL_BRANCH, // does what the jump `instruction` did, but prefers a label likewise
	STEP_TAIL_CALL,    // does the jump of `tail_call`, and first reports `word` if it leaves
	STEP_UNDO_CALL,    // drops the return address that a DOOR_CALL pushed
};

struct step {
	enum step_kind kind;
	uint32_t word;
	union {
		uint64_t address;
		size_t instruction; // an index in the site list's `moved`
		size_t tail_call;   // an index in its `tail_calls`
	};
};

struct site {
	uint64_t address;
	uint64_t label; // of the stub's start, or 0
	uint32_t size;  // of the bytes that a jump to the stub overwrites; 0 if there are doors
	uint32_t first_step, step_count;
	uint32_t unit;
};

struct tail_call {
	struct instruction jump;
	struct address_range inside; // the targets with which an indirect jump is no tail call
};

enum door_kind {
	DOOR_JUMP,         // to the label `target`
	DOOR_CALL,         // likewise, padded to end where a displaced call did
	DOOR_BRANCH,       // the distance in a long jump, which is aimed at the label `target`
	DOOR_SHORT_JUMP,   // to the address `target`
	DOOR_SHORT_BRANCH, // the distance in a short jump, which is aimed at the address `target`
};

struct door {
	uint64_t address, target;
	uint8_t kind; // an enum door_kind
	uint8_t size;
	bool is_island; // it stands on spare bytes, and only a short jump leads to it
	uint32_t unit;
};

// Where a call arrives. The label of the first instruction itself comes after the event.
static inline uint64_t entry_label(uint64_t address)
{
	return address | UINT64_C(1) << 63;
}

// A branch that is aimed elsewhere where it stands, and needs no stub.
struct redirection {
	struct instruction branch;
	uint64_t target;
	uint32_t unit;
};

struct site_list {
	VECTOR(struct site) sites;
	VECTOR(struct step) steps;
	VECTOR(struct instruction) moved;
	VECTOR(struct tail_call) tail_calls;
	VECTOR(struct door) doors;
	VECTOR(struct redirection) redirections;
	uint32_t unit;      // of whatever is added next
	struct map claimed; // a bit for each byte that no new site may overwrite or copy
};

void site_list_deinit(struct site_list *list);

bool site_list_is_free(const struct site_list *list, uint64_t address, uint64_t size);
void site_list_claim(struct site_list *list, uint64_t address, uint64_t size);

// Claims the bytes, and starts a site to which the calls below add steps.
void site_begin(struct site_list *list, uint64_t address, uint32_t size);
// Starts one that overwrites nothing.
void site_begin_copy(struct site_list *list, uint64_t address, uint64_t label);
void site_add_word(struct site_list *list, enum step_kind kind, uint32_t word);
void site_add_address(struct site_list *list, enum step_kind kind, uint64_t address);
void site_add_instruction(struct site_list *list, enum step_kind kind,
			  const struct instruction *instruction);
void site_add_tail_call(struct site_list *list, const struct instruction *jump, uint32_t word,
			struct address_range inside);

// The site that overwrites the bytes from `address` on, or NULL.
struct site *site_list_find_detour(const struct site_list *list, uint64_t address);

// Gives that site a label, and leaves its bytes to a door. Returns its unit.
uint32_t site_list_absorb(struct site_list *list, uint64_t address);

// A stack mark ends every call from its frame down, so it must come before its function's own
// entry. If `hooked` starts with one, that step moves to the site that was last begun.
void site_take_stack_mark(struct site_list *list, struct site *hooked);

void site_list_redirect(struct site_list *list, const struct instruction *branch, uint64_t target);

// Puts the sites in address order, so that neighbours' stubs share cache lines and pages too.
void site_list_finish(struct site_list *list);
