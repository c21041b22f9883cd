// Holds lines back until every source has caught up, and prints them in time order, each indented
// by the calls that are open on its thread. Kernel calls are also indented under their system call.
#pragma once

#include "live/line_output.h"
#include "live/names.h"
#include "trace/event.h"

struct queued_line {
	uint64_t time_ns, duration_ns;
	uint64_t due_ns; // by which lines are ordered
	size_t offset;   // of its text: the thread's label, and then what it says
	uint32_t label_size, size;
	uint32_t thread, function;
	uint8_t type;   // an enum event_type
	bool is_wanted; // a call is otherwise shown only for the sake of a line inside it
	bool in_kernel, in_syscall; // as in an event
};

struct line_queue {
	VECTOR(struct queued_line) lines;
	struct buffer text;
};

// All zeroes but for the first three fields is empty.
struct interleaver {
	struct line_output *output;
	const struct live_names *names;
	bool has_kernel_calls;
	uint64_t released_ns;
	struct line_queue waiting, spare;
	VECTOR(struct nesting) threads;
};

// Returns the buffer to which the caller appends what the line says, before it ends the line.
struct buffer *interleaver_begin_line(struct interleaver *interleaver, const struct event *event,
				      uint64_t duration_ns, bool is_wanted);
void interleaver_end_line(struct interleaver *interleaver);

// Prints the lines that start before `time_ns`.
void interleaver_release(struct interleaver *interleaver, uint64_t time_ns);

void interleaver_deinit(struct interleaver *interleaver);
