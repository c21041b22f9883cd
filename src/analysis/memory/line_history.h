// Who touched which bytes of one cache line, and in what order.
//
// The line's samples fall into turns: runs of them by one thread. Threads that merely follow one
// another have a turn or two each, while those that share the line keep coming back to it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "analysis/memory/cost.h"

enum {
	LINE_SIZE_MAX = 256,
	// An actor is a thread's number, or this and a CPU where the thread is unknown.
	ACTOR_CPU = 1 << 24,
	ACTOR_BITS = 25,
};

// The bytes of an access, and what names them.
struct line_bytes {
	uint64_t object_offset;
	uint32_t object, field;
	uint32_t site;
	uint16_t size;
	uint8_t offset;    // in the line
	bool has_size : 1; // otherwise it is sure of its first byte alone
	bool reads : 1, writes : 1;
};

// All of one thread's accesses that begin at one byte.
struct line_touch {
	struct line_bytes bytes; // its site is that of most of them, if there is such a one
	uint64_t site_lead;
	uint64_t turn, write_turn;  // the last of each, or 0
	struct memory_cost earlier; // in the turns before that one
	struct memory_cost latest;
};

struct line_visitor {
	uint32_t actor;
	uint32_t touch_count;
	struct line_touch *touches;
	uint64_t first_turn, last_turn, turns;
	uint64_t conflicts; // times that it came back, with a write in between
	uint64_t conflict_turn;
};

struct line_history {
	uint64_t address, physical; // of its first byte; the second only with `has_physical`
	bool has_physical;
	bool is_partial; // it forgot a thread that had come back
	uint32_t visitor_count, current;
	struct line_visitor *visitors;
	uint64_t turn, write_turn; // they count from 1
	uint64_t away_since;       // the current visitor's turn before this one, or 0
	size_t size;               // about what it has allocated
};

// `actor` has the first turn, of which nothing more is known.
void line_history_init(struct line_history *line, uint32_t actor, bool has_written);
void line_history_deinit(struct line_history *line);

void line_history_add(struct line_history *line, uint32_t actor, const struct line_bytes *bytes,
		      uint64_t amount);

// These two only ask the CPU to fetch what the next call will need.
void line_history_fetch_visitors(const struct line_history *line);
void line_history_fetch_touches(const struct line_history *line, uint32_t actor);

// It leaves out the line's last turn, in which nobody was left to share it with.
struct memory_cost line_touch_cost(const struct line_history *line, const struct line_touch *touch);
