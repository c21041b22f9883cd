// Runs the unwind rules, to tell where a function's stack frame is empty, or where its caller's
// registers are.
#pragma once

#include "symbols/unwind/eh_frame.h"

// It holds from `address` to the next row's.
struct frame_row {
	uint64_t address;
	bool is_empty; // the stack pointer points at the return address
};

struct frame_rows {
	VECTOR(struct frame_row) list; // a new row starts wherever the frame's size or base changes
	bool is_outermost;             // it has no return address, like the start of a thread
};

// Replaces the contents.
struct error *frame_rows_read(struct frame_rows *rows, const struct unwind_entry *entry);
void frame_rows_deinit(struct frame_rows *rows);

// `address` must lie in the entry that was read.
const struct frame_row *frame_row_at(const struct frame_rows *rows, uint64_t address);

// DWARF's numbers.
enum {
	UNWIND_STACK_POINTER = 7,
	UNWIND_RETURN_ADDRESS = 16,
	UNWIND_REGISTERS,
};

#define FRAME_BASE_IS_EXPRESSION UINT64_MAX

// The address just above the return address: a register, and what to add to it.
struct frame_base {
	uint64_t base, offset;
};

// Offsets count from the frame's base. AT gives the address of the value, and IS the value.
enum rule_kind {
	RULE_UNCHANGED,
	RULE_UNDEFINED,
	RULE_IN_REGISTER,
	RULE_AT_OFFSET,
	RULE_IS_OFFSET,
	RULE_AT_EXPRESSION,
	RULE_IS_EXPRESSION,
};

struct register_rule {
	enum rule_kind kind;
	uint64_t operand;
	struct unwind_rules expression;
};

struct frame_rules {
	struct frame_base base;
	struct unwind_rules base_expression;
	struct register_rule registers[UNWIND_REGISTERS];
};

// `address` must lie in the entry.
struct error *frame_rules_at(const struct unwind_entry *entry, uint64_t address,
			     struct frame_rules *rules);
