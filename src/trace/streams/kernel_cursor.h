// Steps through one of a thread's kernel streams in a window, with a gap for each bad or missing
// chunk. It holds memory only between its first step and its last.
#pragma once

#include "trace/file/kernel_chunk.h"
#include "trace/stream.h"

struct kernel_cursor {
	struct trace *trace;
	const struct thread_parts *thread;
	struct time_window window;
	struct progress *progress;
	struct chunk *next, *end; // `end` ends the stream, not the window
	const struct chunk *missing_reported;
	struct kernel_chunk *loaded;
	struct event event; // lasts until the next step
};

struct kernel_cursor kernel_cursor_over(struct trace *trace, uint32_t thread, enum chunk_kind kind,
					struct time_window window, struct progress *progress);
void kernel_cursor_deinit(struct kernel_cursor *cursor);

// These two describe a cursor before its first step. No event is earlier than the first's result,
// which is UINT64_MAX if there is none.
uint64_t kernel_cursor_first_ns(const struct kernel_cursor *cursor);
uint64_t kernel_cursor_work(const struct kernel_cursor *cursor);

// Moves `event` on, or returns false at the end.
bool kernel_cursor_step(struct kernel_cursor *cursor);
