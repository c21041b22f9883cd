// The flight recorder's memory: a writer's chunks, compressed as for a file, of which the oldest
// are dropped. From the horizon on it has every event of every thread.
//
// Names of modules and functions stay for good. A thread's number is given out again once the
// thread is released, and snapshots number their threads afresh.
#pragma once

#include "trace/write/block_queue.h"
#include "trace/write/held_chunk.h"

// Between two trims the ring may outgrow its size by this much.
#define RING_SLACK (UINT64_C(32) << 20)

struct ring_thread {
	int32_t pid, tid;
	char name[16];
	uint32_t entries; // that the ring holds
	uint8_t encoders; // of calls
	// As the last change that was dropped left it.
	bool has_state;
	uint8_t state;
	uint32_t cpu;
	uint64_t state_ns;
	uint64_t after_gap_ns; // of the last one that was dropped, which ends an earlier state
	// The system call in which it went to sleep, until that ends.
	bool is_blocked;
	uint64_t blocked_ns;
	struct syscall blocked;
	struct buffer captures;
};

// An entry is a chunk's header and payload. One of the kind CHUNK_CATALOG is a record about a
// thread: its count is the tag, and its payload the fields that follow the thread and the time.
struct ring_contents {
	struct block_queue entries;
	struct block_queue catalog; // records, as in a file
	VECTOR(struct ring_thread) threads;
	VECTOR(char *) remarks;
	uint64_t horizon_ns;
};

struct event_ring {
	uint64_t size;
	struct trace_header header;
	struct ring_contents contents;
	uint64_t newest_ns;
	VECTOR(uint32_t) released;
	uint64_t present_threads; // that have entries
	uint64_t dropped_remarks, dropped_gaps;
	char *dropped_gap_reason;       // the last one's
	struct block_queue open_stacks; // chunks without events, until a snapshot takes them
	struct chunk_unpacker unpacker;
	struct buffer scratch;
};

struct event_ring *event_ring_create(const struct trace_header *header, uint64_t size);
void event_ring_destroy(struct event_ring *ring);

// Drops the oldest entries until the rest fit, but none that reaches `keep_from_ns`.
void event_ring_trim(struct event_ring *ring, uint64_t keep_from_ns);

// Whether the thread has nothing in the ring, and no encoder of calls. Flush the writer first.
bool event_ring_is_done_with(const struct event_ring *ring, uint32_t thread);
void event_ring_release_thread(struct event_ring *ring, uint32_t thread);

// For the writer.
uint32_t event_ring_add_thread(struct event_ring *ring, const struct trace_thread *thread);
void event_ring_rename_thread(struct event_ring *ring, uint32_t thread, const char *name);
void event_ring_add_remark(struct event_ring *ring, const char *text);
void event_ring_add_entry(struct event_ring *ring, struct chunk_header header, const void *payload,
			  size_t size);
void event_ring_note_blocked(struct event_ring *ring, uint32_t thread, uint64_t time_ns,
			     const struct syscall *call);

// A copy for another thread, which has remarks on what was dropped.
struct ring_contents event_ring_share(const struct event_ring *ring);
void ring_contents_deinit(struct ring_contents *contents);

void ring_thread_set_state(struct ring_thread *thread, const struct event *change);
struct chunk_header ring_entry_take(struct block_queue *entries, struct buffer *payload);
