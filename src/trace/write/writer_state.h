// What the writer shares with its encoders.
#pragma once

#include <stdint.h>
#include <sys/queue.h>

#include "base/buffer.h"
#include "base/vector.h"
#include "trace/listener.h"
#include "trace/tally.h"
#include "trace/write/chunk_output.h"
#include "trace/write/writer.h"

// Something that holds events back until it has a chunk's worth.
struct pending_stream {
	void (*flush)(struct pending_stream *stream);
	// Gives the ring a chunk without events, for its opening stack. It may be NULL.
	void (*list_open_calls)(struct pending_stream *stream);
	TAILQ_ENTRY(pending_stream) link;
};

struct trace_writer {
	struct trace_listener *listener; // or NULL
	struct kernel_encoders *kernel;  // NULL until the first of the kernel's events
	VECTOR(struct kernel_call_thread) kernel_calls; // by thread, zeroed up to its capacity
	struct chunk_output output;
	struct buffer fields;  // of the record being put together
	struct buffer records; // not written yet
	uint32_t pending_records;
	uint64_t written_records;
	uint32_t modules, functions, threads, counters;
	uint32_t samplers, sites, objects, object_fields;
	struct tally_sums tallies;
	TAILQ_HEAD(, pending_stream) streams;
	size_t column_capacity; // in events, of all encoders together
};

void trace_writer_begin_file(struct trace_writer *writer, int fd,
			     const struct trace_header *header);
void trace_writer_put_tallies(struct trace_writer *writer);

// Comes before every chunk that may refer to the catalog.
void trace_writer_flush_catalog(struct trace_writer *writer);

// These two take what a ring holds. A note's `fields` are those after its thread and time.
void trace_writer_copy_record(struct trace_writer *writer, enum record_tag tag, const void *fields,
			      size_t size);
void trace_writer_copy_note(struct trace_writer *writer, enum record_tag tag, uint32_t thread,
			    uint64_t time_ns, const struct buffer *fields);
