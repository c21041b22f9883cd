// The event model: what every source writes and every reader sees.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "trace/memory.h"
#include "trace/sample.h"
#include "trace/syscall.h"

#define LOST_UNKNOWN UINT64_MAX
#define NO_THREAD UINT32_MAX
#define MARK_TEXT_MAX 1024

enum event_type {
	EVENT_ENTER,
	EVENT_EXIT,
	EVENT_STALL, // the thread waited for weft, from `time_ns` for `duration_ns`
	EVENT_GAP,
	EVENT_PROCESS,
	EVENT_SYSCALL, // from `time_ns` for `duration_ns`; other events may fall within it
	EVENT_SCHED,   // the thread's state from `time_ns` on
	EVENT_CUSTOM,
	EVENT_MARK,
	EVENT_SAMPLE,
	EVENT_MEMORY,
	EVENT_BRANCH, // its `memory` has MEMORY_OP_BRANCH, which no other's has
};

enum {
	EVENT_TYPES = EVENT_BRANCH + 1,
};

enum exit_how {
	EXIT_RETURN,
	EXIT_TAIL,
	EXIT_UNWOUND,    // left by an exception or longjmp
	EXIT_SWITCHED,   // the thread moved to another stack; the call may be resumed
	EXIT_UNTIMED,    // an entry-only function, closed at once
	EXIT_UNFINISHED, // the thread, the trace or the chosen window ended first
};

struct gap {
	uint64_t lost; // events, or LOST_UNKNOWN
	const char *reason;
};

enum process_what {
	PROCESS_FORK,
	PROCESS_EXEC,
	PROCESS_SIGNAL,
	PROCESS_EXIT,
};

struct process_change {
	enum process_what what;
	int32_t parent_pid; // fork, which is an event of the child
	const char *path;   // exec
	int32_t status;     // exit, or -1 if a signal ended the process
	int32_t signal;     // signal; exit, or 0
};

enum sched_state {
	SCHED_RUNNING,
	SCHED_RUNNABLE, // waiting for a CPU
	SCHED_BLOCKED,
	SCHED_STATES,
};

enum waker_kind {
	WAKER_NONE, // it is no wake-up, or its cause is unknown
	WAKER_THREAD,
	WAKER_TIMER,
	WAKER_INTERRUPT,
	WAKER_KINDS,
};

// A wake-up is a change to runnable, at the time when the waker made it.
struct sched_change {
	uint8_t state;      // an enum sched_state
	uint8_t waker_kind; // an enum waker_kind
	uint32_t cpu;
	// For WAKER_THREAD. The id is 0 outside weft's pid namespace.
	int32_t waker_tid;
	uint32_t waker_thread;  // or NO_THREAD if it is not traced
	const char *waker_name; // if it is not traced; otherwise NULL
};

// What the program said with `weft_mark`.
struct mark {
	const char *text; // at most MARK_TEXT_MAX bytes, in any encoding
	bool truncated;
};

// Where a probe was hit, and the address to which its function returns; 0 if that is unknown.
struct kernel_place {
	uint64_t ip, parent_ip;
};

// A call that is open now, for the stack with which each chunk begins.
struct open_call {
	uint32_t function;
	uint64_t start_ns;   // the time of its enter or resume
	uint64_t earlier_ns; // how long it had run before a resume, or 0
	bool has_start;      // it is not in progress; needed only where events may share their time
};

// On each thread, times never decrease and exits match entries like brackets.
struct event {
	uint64_t time_ns; // since the trace's start
	uint32_t thread;  // indexes the trace's threads
	uint32_t function;
	uint32_t depth; // calls open around this one
	uint8_t type;   // enum event_type
	uint8_t how;    // exit: enum exit_how; system call: EXIT_UNFINISHED if the window cut it
	// Enter: no new call. A coroutine's frame is back, or the call began before the window.
	// System call and state: it began before the window.
	bool resumed : 1;
	// Enter and exit: the call was already running when its recording began, so its start is
	// unknown and its times are lower bounds. The entry is also `resumed`.
	bool in_progress : 1;
	bool in_kernel : 1; // enter and exit: a kernel probe saw it; see `trace_function_is_kernel`
	bool has_place : 1; // after its values; see `event_kernel_place`
	// It lies inside the thread's last system call. Only a selection sets it, on request.
	bool in_syscall : 1;
	bool has_values;
	// Exit: time since the matching enter, less the stalls in between. Stall: its length.
	uint64_t duration_ns;
	union {
		// Enter and exit: how long a resumed call had run before, less stalls.
		uint64_t earlier_ns;
		const struct gap *gap;
		const struct process_change *process;
		// These last as long as the event's batch.
		const struct syscall *syscall;
		const struct sched_change *sched;
		const struct custom_event *custom;
		const struct mark *mark;
		const struct sample *sample;
		const struct memory_access *memory;
	};
	union {
		// Set only with `has_values`, so that plain events cost no store. Enter: the
		// arguments. Exit: the result. They last as long as the event's batch.
		const struct packed_values *values;
		// A system call from a file: its duration before any window clipped it.
		uint64_t whole_ns;
	};
};

static inline const struct packed_values *event_values(const struct event *event)
{
	return event->has_values ? event->values : NULL;
}

static inline bool event_has_access(const struct event *event)
{
	return event->type == EVENT_MEMORY || event->type == EVENT_BRANCH;
}

const char *exit_how_name(enum exit_how how);
const char *sched_state_name(enum sched_state state);
const char *waker_kind_name(enum waker_kind kind);
const char *process_what_name(enum process_what what);
