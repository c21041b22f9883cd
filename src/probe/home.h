// Everything weft maps into a program, apart from stubs that must lie near distant code.
// The parts are at fixed distances, so the probe finds them all from its own address and takes no
// pointer from memory that another process can write.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "probe/offsets.h"
#include "probe/pool.h"

enum {
	PROBE_CODE_SIZE = 4 * PROBE_PAGE,
	STUB_RESERVE_SIZE = 4 << 20,
	MODULE_LIMIT = 4096,
	NEW_STACK_COUNT = 256,
	STUB_MAP_ATTEMPTS = 4,
};

// The start of the probe's code: offsets within it.
struct probe_header {
	uint32_t gate, gate_end; // the fast path, which is copied to the start of each run of stubs
	uint32_t event_entry, hook_entry;
	// Blanks in the gate.
	uint32_t key_offset_field, writers_field, slow_event_field, slow_hook_field;
	uint32_t sequence_start_field, sequence_abort_field;
	// What goes in them.
	uint32_t slow_event, slow_hook, sequence_start, sequence_abort;
};

// By which a later weft knows a home that it can clean up. Change it with any layout that the
// recorder reads there.
#define PROBE_MAGIC UINT64_C(0x0131656d6f687766)

struct probe_config {
	uint64_t magic;
	uint64_t cookie;        // tells the recorder that this memory is the probe's
	uint64_t clock_gettime; // in the vDSO, or 0 to read the TSC
	uint32_t recorder;      // what the pool's field holds while the recorder lives
	uint32_t key_offset;    // of libc's cached thread id, from the thread pointer
	bool wait_when_full;
	bool glibc;
	bool asks_for_time; // as the vDSO would, in a call that is not marked as ours
	char pool_name[8];
	uint64_t patience_ticks; // see patience.h
} __attribute__((aligned(PROBE_PAGE)));

enum module_state {
	MODULE_FREE,
	MODULE_DONE,
	MODULE_WANTS_MAP, // the probe maps the stubs' memory, and sets one of the next two
	MODULE_MAPPED,
	MODULE_UNPLACED,
	MODULE_WANTS_UNMAP,
};

// The recorder keeps its notes on a process inside it, so that a fork copies them.
struct module_note {
	uint64_t base, end, inode;
	uint64_t stubs;
	uint32_t stubs_size;
	uint32_t undo_size; // of the log that ends the stubs' memory; 0 if the file has no patches
	uint32_t module;    // the recorder's number for the file
	uint16_t state;     // enum module_state
	uint16_t attempts;
};

struct module_notes {
	uint64_t count;
	struct module_note items[MODULE_LIMIT];
};

// A thread's private view of its ring.
struct writer {
	uint64_t limit; // the gate writes only below this position
	struct slot *slots;
	uint64_t sequence; // rseq_cs, from the thread pointer; 0 if the thread has none
	uint32_t mask;
	uint32_t generation;
	uint32_t key;
	int32_t pid, tid;
	uint32_t asking; // requests that await an answer
	uint32_t last_ticket;
	uint64_t lost_reported;
} __attribute__((aligned(1 << WRITER_SHIFT)));

struct new_stack {
	uint64_t thread_pointer, size;
};

// glibc keeps its struct rseq in the thread's control block, or just past its static TLS.
static inline bool is_libc_rseq_offset(uint64_t offset)
{
	const uint64_t reach = UINT64_C(1) << 20;

	return offset + reach < 2 * reach;
}

// Private, and inherited by a forked child.
struct probe_state {
	// The thread pointer until libc sets its own. Its cached thread id reads as 0.
	uint8_t early_thread[PROBE_PAGE];
	bool quiet, coarse; // see enum pool_mode
	bool foreign_ids;
	bool key_verified;    // the cached thread id has been seen to be one
	bool rseq_distrusted; // registration has failed, or the program has undone it
	// Files may have run that the notes lack. Until the recorder has caught up, under a pause,
	// the probe neither asks for patches nor touches the notes.
	bool libraries_missed;
	uint64_t rseq_offset; // of libc's struct rseq from the thread pointer, or 0
	int32_t forker_pid;
	struct new_stack new_stacks[NEW_STACK_COUNT];
	struct module_notes modules;
} __attribute__((aligned(PROBE_PAGE)));

// Private, and wiped in a forked child, whose threads therefore claim rings of their own.
struct probe_tables {
	uint16_t by_key[THREAD_ID_LIMIT]; // by cached thread id; the gate reads only this
	uint16_t by_tid[THREAD_ID_LIMIT];
	uint8_t sharers[THREAD_ID_LIMIT]; // other tasks with the same cached id, as after vfork
};

// Private and wiped too.
struct probe_process {
	int32_t pid;
	uint32_t in_system_call;
	uint32_t starved; // waiting for a ring has failed once
} __attribute__((aligned(PROBE_PAGE)));

struct probe_home {
	// Executable, and written only by the recorder.
	uint8_t code[PROBE_CODE_SIZE];
	struct probe_config config;
	uint8_t stub_reserve[STUB_RESERVE_SIZE]; // serves nearby code with no further system call

	struct probe_state state;
	struct probe_process process;
	struct writer writers[RING_COUNT];
	struct probe_tables tables;

	struct pool pool;
};

#define HOME_OFFSET(member) offsetof(struct probe_home, member)

_Static_assert(sizeof(struct writer) == sizeof(struct ring_head), "the gate uses one index");
_Static_assert(offsetof(struct writer, limit) == WRITER_LIMIT, "see offsets.h");
_Static_assert(offsetof(struct writer, slots) == WRITER_SLOTS, "see offsets.h");
_Static_assert(offsetof(struct writer, sequence) == WRITER_SEQUENCE, "see offsets.h");
_Static_assert(offsetof(struct writer, mask) == WRITER_MASK, "see offsets.h");
_Static_assert(HOME_OFFSET(tables.by_key) - HOME_OFFSET(writers) == WRITERS_TO_BY_KEY,
	       "see offsets.h");
_Static_assert(HOME_OFFSET(pool.heads) - HOME_OFFSET(writers) == WRITERS_TO_HEADS, "see offsets.h");
_Static_assert(HOME_OFFSET(pool.control.recorder) == HOME_TO_RECORDER, "see offsets.h");
