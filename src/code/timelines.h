// A layout for each process, at each time. Changes come in time order.
#pragma once

#include "base/map.h"
#include "code/layouts.h"
#include "code/map.h"

// All zeroes knows no process.
struct timelines {
	struct layouts layouts;
	VECTOR(struct history) histories;
	struct map history_of_pid; // an index plus 1
	uint32_t last_id, last_program;
	uint32_t unshared_id; // of the epoch that alone has the newest layout, or 0
};

void timelines_deinit(struct timelines *lines);

void timelines_assign(struct timelines *lines, int32_t pid, uint64_t time_ns,
		      struct layout_run run);
void timelines_fork(struct timelines *lines, int32_t parent_pid, int32_t pid, uint64_t time_ns);
void timelines_exec(struct timelines *lines, int32_t pid, uint64_t time_ns);
void timelines_exit(struct timelines *lines, int32_t pid, uint64_t time_ns);

// Of `move`, the caller sets only `new_value`.
void timelines_forget_before(struct timelines *lines, uint64_t time_ns, struct layouts_move *move);

struct code_epoch timelines_epoch(const struct timelines *lines, int32_t pid, uint64_t time_ns);

struct layout_run timelines_find(const struct timelines *lines, int32_t pid, uint64_t time_ns,
				 uint64_t address);

// Where the address has no value yet, it gives the next that the same program has there.
struct layout_run timelines_find_ahead(const struct timelines *lines, int32_t pid, uint64_t time_ns,
				       uint64_t address);
