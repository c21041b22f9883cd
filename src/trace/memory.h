// A sampled access to memory, or a branch that the same hardware sampled.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "trace/sample.h"

#define NO_OBJECT UINT32_MAX
#define NO_FIELD UINT32_MAX

enum memory_route {
	ROUTE_SPE,
	ROUTE_OPENEULER, // SPE, as that kernel decodes it
	ROUTE_PEBS,
	ROUTE_IBS,
	ROUTE_TIMER,
	ROUTE_PERF, // imported samples of any other event that has data addresses
	MEMORY_ROUTES,
};

enum memory_op {
	MEMORY_OP_UNKNOWN,
	MEMORY_OP_LOAD,
	MEMORY_OP_STORE,
	MEMORY_OP_UPDATE, // one instruction that loads and stores
	MEMORY_OP_BRANCH, // no access: it is kept apart from them everywhere
	MEMORY_OPS,
};

// Where the data came from.
enum memory_level {
	LEVEL_UNKNOWN,
	LEVEL_L1,
	LEVEL_FILL_BUFFER,
	LEVEL_L2,
	LEVEL_L3,
	LEVEL_PEER, // another core's cache
	LEVEL_DRAM,
	LEVEL_REMOTE, // another socket's cache or memory
	MEMORY_LEVELS,
};

// Bits of `known`. The first are for numbers, and the others also have a bit in `facts`.
enum memory_detail {
	MEMORY_IP = 1 << 0,
	MEMORY_ADDRESS = 1 << 1,
	MEMORY_PHYSICAL = 1 << 2,
	MEMORY_TARGET = 1 << 3,
	MEMORY_LATENCY = 1 << 4,
	MEMORY_ISSUE_LATENCY = 1 << 5,
	MEMORY_TRANSLATION_LATENCY = 1 << 6,
	MEMORY_DATA_SOURCE = 1 << 7,

	MEMORY_L1_ACCESS = 1 << 8,
	MEMORY_L1_MISS = 1 << 9,
	MEMORY_LLC_ACCESS = 1 << 10,
	MEMORY_LLC_MISS = 1 << 11,
	MEMORY_TLB_ACCESS = 1 << 12,
	MEMORY_TLB_MISS = 1 << 13,
	MEMORY_REMOTE = 1 << 14,
	MEMORY_MODIFIED = 1 << 15, // another core had changed the line
	MEMORY_LOCKED = 1 << 16,
	MEMORY_MISPREDICTED = 1 << 17,
	MEMORY_TAKEN = 1 << 18,
};

// One way in which a trace's accesses were sampled.
struct trace_sampler {
	enum memory_route route;
	const char *description; // such as "arm_spe_0, loads and stores of 30 cycles or more"
	// Of the thread's CPU time, for each sample of a timer; otherwise 0.
	uint64_t period_ns;
	uint32_t least_latency; // quicker accesses were filtered out; or 0
	uint32_t line_size;     // of the cache
};

// The instructions of one function that come from one source line.
struct trace_site {
	uint32_t function;
	const char *file; // or NULL
	uint32_t line;    // or 0
};

enum object_kind {
	OBJECT_GLOBAL,
	OBJECT_HEAP, // all the blocks that one call site allocated
	OBJECT_STACK,
	OBJECT_MAPPING,
	OBJECT_KINDS,
};

struct trace_object {
	enum object_kind kind;
	// "counters", "make_table (table.c:31)", "[stack of worker]", "[heap]", "/srv/index.db"
	const char *name;
	const char *module; // of a global or a call site; or NULL
	uint64_t size;      // of a global or of the first block; or 0
};

// A member of a global. All elements of an array are one, as in "slots[].key".
struct trace_field {
	uint32_t object;
	const char *name;      // whole: "counters.reads"
	uint64_t offset, size; // of the first such member
};

struct memory_access {
	uint64_t ip, address, physical;
	uint64_t target;                                      // of a branch
	uint64_t data_source;                                 // as its route gives it
	uint32_t latency, issue_latency, translation_latency; // in cycles
	uint32_t known, facts;                                // of enum memory_detail
	uint32_t cpu;                                         // or NO_CPU
	uint8_t op, level;
	uint8_t size; // in bytes, or 0 if it is unknown

	uint32_t sampler, site;
	uint32_t object, field; // or NO_OBJECT and NO_FIELD
	uint64_t offset;        // from the start of the global, block or file; otherwise 0
};

static inline bool access_reads(const struct memory_access *access)
{
	return access->op == MEMORY_OP_LOAD || access->op == MEMORY_OP_UPDATE;
}

static inline bool access_writes(const struct memory_access *access)
{
	return access->op == MEMORY_OP_STORE || access->op == MEMORY_OP_UPDATE;
}

// Only in a global or a block is an offset of 0 sure to be one.
static inline bool object_has_offset(const struct trace_object *object, uint64_t offset)
{
	return offset || object->kind == OBJECT_GLOBAL || object->kind == OBJECT_HEAP;
}

const char *memory_route_name(enum memory_route route);
const char *object_kind_name(enum object_kind kind);

// These two return NULL for what is unknown.
const char *memory_op_name(enum memory_op op);
const char *memory_level_name(enum memory_level level);
