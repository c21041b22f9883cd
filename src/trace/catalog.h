// The things that events refer to. A trace carries its own, so it opens on any machine.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/value.h"

enum tracing {
	TRACING_FULL,
	TRACING_ENTRY_ONLY,
	TRACING_SKIPPED,
	TRACING_KINDS,
};

struct trace_header {
	uint64_t start_monotonic_ns, start_realtime_ns; // 0 if unknown
	const char *command;                            // quoted as for a shell
	const char *host, *kernel, *weft_version;
	const char *clock; // "tsc", "clock_gettime", "perf", "intel-pt", "ticks" or "instructions"
	const char *sources;
	bool has_arm_calls; // it may have system calls of an Arm ABI
};

struct trace_module {
	const char *name, *path;
	const char *build_id;              // hex, or NULL
	uint32_t functions[TRACING_KINDS]; // of the chosen ones, how many are traced each way
	bool is_kernel; // the kernel or one of its modules, whose functions' addresses are where
			// they ran
};

// When a function was first switched off, and why.
struct switch_off {
	uint64_t time_ns;
	const char *reason; // NULL if it never was
};

// Only functions that were called or sampled are listed.
struct trace_function {
	const char *name;   // demangled
	const char *symbol; // as in the file, or NULL where it equals `name`
	uint32_t module;
	uint64_t address; // in the file
	const char *file; // or NULL
	uint32_t line;    // or 0
	// NULL unless its values were asked for.
	const struct signature *signature;
	struct switch_off partial; // set by readers; see `trace_writer_mark_partial`
};

// A chosen function that is not fully traced.
struct trace_omission {
	const char *name;
	uint32_t module;
	enum tracing tracing;
	const char *reason;
};

struct trace_kernel_symbol {
	uint64_t address, size;
	const char *name, *module;
};

// A thread id that the kernel reuses gets a new entry.
struct trace_thread {
	int32_t pid, tid;
	const char *name;
	bool has_earlier_state; // in a cut: its first state began before that. Readers set it.
};

// These numbers are part of the file format.
enum cut_flag {
	CUT_MADE = 1 << 0, // every cut has it
	CUT_REDACTED = 1 << 1,
	CUT_HIDES_CALLEES = 1 << 2, // whose time has become their callers' self time
	CUT_CHOOSES = 1 << 3,       // by thread or by a filter on calls
};

// What `weft cut` says of its output. All zeroes is a trace that is no cut.
struct trace_cut {
	uint32_t flags;
	// Where its window ended, or 0 if it was open. What is stored for that moment only closes
	// calls and states.
	uint64_t to_ns;
	const char *source_damage; // or NULL
};

// The idle task has 0 on every CPU, and a thread that is unknown has a negative one.
static inline bool thread_has_own_id(const struct trace_thread *thread)
{
	return thread->tid > 0;
}

// It stands for a CPU's interrupts of one kind, in which kernel probes were hit. Only its name,
// such as "softirq/1", tells it from the others, and from the idle task.
static inline bool thread_is_interrupt(const struct trace_thread *thread)
{
	return thread->pid == 0 && thread->tid == 0 && thread->name &&
	       (strncmp(thread->name, "irq/", strlen("irq/")) == 0 ||
		strncmp(thread->name, "softirq/", strlen("softirq/")) == 0);
}

// The recording had no timing, and each instruction stands for a nanosecond.
static inline bool clock_counts_instructions(const struct trace_header *header)
{
	return strcmp(header->clock, "instructions") == 0;
}

const char *tracing_name(enum tracing tracing);
