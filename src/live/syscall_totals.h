// The closing table: calls, errors and time for each system call.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "live/line_output.h"
#include "trace/event.h"

// All zeroes has counted nothing.
struct syscall_totals {
	struct map row_numbers; // by ABI and number, from 1
	VECTOR(struct syscall_total) rows;
};

void syscall_totals_add(struct syscall_totals *totals, const struct event *event);

// Nothing can be added afterwards.
void syscall_totals_print(struct syscall_totals *totals, struct line_output *output);

void syscall_totals_deinit(struct syscall_totals *totals);
