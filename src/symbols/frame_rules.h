// Tells from the unwind rules where a function's stack frame is empty.
#pragma once

#include "symbols/eh_frame.h"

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
