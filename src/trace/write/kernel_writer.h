// Writes what the kernel reports, and the program's marks. On each thread, the times given to each
// of the first four functions never decrease, and system calls do not overlap; the file gets times
// that are clamped so.
#pragma once

#include "trace/write/writer.h"

void trace_writer_add_syscall(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			      uint64_t duration_ns, const struct syscall *call);
void trace_writer_add_sched(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			    const struct sched_change *change);
void trace_writer_add_custom(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			     const struct custom_event *custom);
// A text of more than MARK_TEXT_MAX bytes is truncated.
void trace_writer_add_mark(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			   const struct mark *mark);

// For a listener or a ring: the call that began at `time_ns` has put its thread to sleep.
void trace_writer_note_blocked(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			       const struct syscall *call);

// Writes the thread's pending events and frees their room. More may still follow.
void trace_writer_end_kernel_thread(struct trace_writer *writer, uint32_t thread);
