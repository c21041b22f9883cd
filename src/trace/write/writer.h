// Writes a trace as it happens. Times are nanoseconds since the header's start.
//
// The first failure to write, such as a full disk, is kept: later calls do nothing, and
// `trace_writer_failed` turns true. What was written until then opens.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "trace/catalog.h"
#include "trace/event.h"

struct event_ring;
struct trace_listener;
struct trace_writer;

// `fd` stays the caller's. It is only appended to, so a pipe serves.
struct trace_writer *trace_writer_create(int fd, const struct trace_header *header);
// Keeps the last `size` bytes of events in memory, and writes them to `fd` only as it finishes.
struct trace_writer *trace_writer_create_ring(int fd, const struct trace_header *header,
					      uint64_t size);
// Passes everything on to `listener`, and writes no file.
struct trace_writer *trace_writer_create_live(struct trace_listener *listener);
void trace_writer_destroy(struct trace_writer *writer);

// NULL unless it keeps one.
struct event_ring *trace_writer_ring(const struct trace_writer *writer);

// Each of these three returns the new entry's index, counting from 0. Strings are copied.
uint32_t trace_writer_add_module(struct trace_writer *writer, const struct trace_module *module);
uint32_t trace_writer_add_function(struct trace_writer *writer,
				   const struct trace_function *function);
uint32_t trace_writer_add_thread(struct trace_writer *writer, const struct trace_thread *thread);

void trace_writer_add_omission(struct trace_writer *writer, const struct trace_omission *omission);

// The function was switched off at `time_ns`, so its counts and times are partial. Once for each.
void trace_writer_mark_partial(struct trace_writer *writer, uint32_t function, uint64_t time_ns,
			       const char *reason);

// The trace keeps nothing from before `time_ns`.
void trace_writer_set_beginning(struct trace_writer *writer, uint64_t time_ns);

// The same for a cut, which may say it again once it knows more. `threads` are those that get
// `has_earlier_state`.
void trace_writer_set_cut(struct trace_writer *writer, uint64_t beginning_ns,
			  const struct trace_cut *cut, const uint32_t *threads, size_t count);

// Source lines are slow to find, so they may follow their function at any time.
void trace_writer_locate_function(struct trace_writer *writer, uint32_t function, const char *file,
				  uint32_t line);
void trace_writer_rename_thread(struct trace_writer *writer, uint32_t thread, const char *name);

// A remark on the whole recording, which `weft info` shows.
void trace_writer_add_remark(struct trace_writer *writer, const char *text);

// These two may come in any order of time.
void trace_writer_add_gap(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			  const struct gap *gap);
void trace_writer_add_process(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			      const struct process_change *change);

// Writes all that is pending, the events of every call_encoder included.
void trace_writer_flush(struct trace_writer *writer);

// Promises a listener that every event which ended before `time_ns` has been added.
void trace_writer_advance(struct trace_writer *writer, uint64_t time_ns);

bool trace_writer_failed(const struct trace_writer *writer);
uint64_t trace_writer_size(const struct trace_writer *writer);

// Flushes and writes the index, which marks the trace complete. Returns the kept failure, if any.
struct error *trace_writer_finish(struct trace_writer *writer, uint64_t end_ns);
