// Finds the cache lines that pass from thread to thread, in bounded memory, and keeps their
// histories. Until a line has changed hands twice, it costs only a slot that names its last user.
#pragma once

#include "analysis/memory/line_history.h"
#include "base/vector.h"
#include "trace/reader.h"

// A physical line and one of the kernel's have a space of their own; others have their process's.
struct line_key {
	uint64_t number;
	uint32_t space;
};

struct watched_line {
	struct line_key key;
	struct line_history history;
};

struct line_sample {
	struct line_key key;
	uint64_t address, amount;
	uint32_t hash, actor;
	struct line_bytes bytes;
};

struct line_watch {
	// Past these it drops cold lines. Tests may lower them.
	size_t slots_max, histories_size_max;

	struct line_slot *slots;
	size_t slot_count, used_slots;
	VECTOR(struct watched_line) lines;
	size_t histories_size;
	uint64_t dropped_lines;
	char padding[LINE_SIZE_MAX]; // since another thread writes what is above

	const struct trace *trace;
	unsigned line_bits;
	struct page_frame *frames; // of recent pages; NULL until a sample has a physical address
	uint64_t placed;           // samples whose line and thread are known
	// Lines known only by a virtual address are of several processes, so some may be one line.
	bool has_separate_processes;
	int32_t virtual_pid; // of the last such line, or 0
	struct relay *relay; // to the thread that keeps the slots and the lines, until the finish
};

void line_watch_init(struct line_watch *watch, const struct trace *trace);
void line_watch_deinit(struct line_watch *watch);

// Accesses must come in time order, and `lines` is whole only after the finish.
void line_watch_add(struct line_watch *watch, const struct event *event, uint64_t amount);
void line_watch_finish(struct line_watch *watch);
