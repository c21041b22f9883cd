// What the BPF programs and the recorder share. Ids are those of the recorder's pid namespace, and
// times are CLOCK_MONOTONIC's.
#pragma once

#include "syscalls/capture_rule.h"

enum {
	KERNEL_NAME_SIZE = 16,
	KERNEL_ABIS = 2, // for 64-bit calls, and 32-bit ones
	KERNEL_ARGUMENTS = 6,
};

// What can be disabled and enabled again. Forks, execs and exits are always followed.
enum kernel_part {
	KERNEL_SYSCALLS,
	KERNEL_SCHED,
	KERNEL_PARTS,
};

// Fixed before loading, so that the verifier drops the code that is not needed.
struct kernel_config {
	__u64 own_call_key;  // 0 if weft makes no calls inside the program
	__u32 pid_namespace; // its inode
	__u32 recorder_pid, attach_pid;
	__u8 all_processes;
	__u8 with_syscalls, with_sched, with_paths;
};

struct kernel_shared {
	__u64 lost;       // weft/bpf.h knows this
	__u64 unreported; // switches and wake-ups that the kernel must have made, but did not show
	// Grows each time that a part is disabled or enabled, so it is odd while the part is off.
	__u32 epochs[KERNEL_PARTS];
	// The last of each ABI is for all higher numbers.
	struct capture_rules rules[KERNEL_ABIS][CAPTURED_NUMBER_LIMIT + 1];
};

enum task_phase {
	TASK_LAUNCHING, // it still runs weft's own code, of which only the exec counts
	TASK_TRACED,
	TASK_ENDED,
};

enum call_phase {
	CALL_UNKNOWN, // weft has only just found the task, or been enabled again
	CALL_NONE,
	CALL_IGNORED,
	CALL_OPEN,
	// A child's return from the fork is no call of its own. Only some CPUs report it.
	CALL_FORKED,
};

struct kernel_call {
	__u64 start_ns; // 0 if it began before weft attached
	__u64 arguments[KERNEL_ARGUMENTS];
	__u32 number;
	__u8 is_32_bit;
};

struct kernel_wake_up {
	__u64 time_ns; // or 0
	__u32 tid;
	__u8 kind; // as enum waker_kind
	__u8 waker_is_traced;
	char name[KERNEL_NAME_SIZE];
};

// The scheduler's own account of a task. `ran_ns` lags by up to a tick while the task runs.
struct cpu_account {
	__u64 ran_ns;
	__u64 waited_ns; // for a CPU; 0 if the kernel does not count that
};

// The mark of a traced task, which its children inherit.
struct task_mark {
	// weft/bpf.h knows these five.
	__u32 pid, tid;
	__u32 lost;      // events since its last record
	__u8 phase;      // an enum task_phase
	__u8 has_fields; // a user's program has sent some for the current call

	__u8 call_phase; // an enum call_phase
	__u8 unread;     // a bit for each of the entry's rules that met an absent page
	__u8 was_announced, is_blocked, is_off_cpu;
	__u32 epochs[KERNEL_PARTS]; // in which the rest was noted
	__u32 lost_hits;            // of kernel probes, since the last one that was recorded
	struct kernel_call call;
	struct kernel_wake_up wake_up;
	struct cpu_account account; // as it last left a CPU
};

enum kernel_record_kind {
	// A call_record, and its captures.
	KERNEL_CALL_ENTERED, // only if there are captures
	KERNEL_CALL_BLOCKED,
	KERNEL_CALL_ENDED,
	// A switch_record.
	KERNEL_SWITCHED_IN,
	KERNEL_PREEMPTED,
	KERNEL_BLOCKED,
	// A life_record.
	KERNEL_FOUND,
	KERNEL_BORN,     // the value is the parent's pid, or 0 for a thread
	KERNEL_EXECUTED, // the value is the former tid, and the path follows
	KERNEL_RENAMED,
	KERNEL_SIGNALLED, // the value is the signal
	KERNEL_THREAD_ENDED,
	KERNEL_PROCESS_ENDED, // with its last thread; the value is as from wait
	// A kernel_record alone.
	KERNEL_FIELDS_UNUSED, // their call is not recorded
	// A custom_record, and a user's struct. weft/bpf.h knows these two.
	KERNEL_CUSTOM = 64,
	KERNEL_FIELDS, // for the thread's current system call
};

struct kernel_record {
	__u64 time_ns;
	__u32 pid, tid;
	__u32 kind; // an enum kernel_record_kind
	__u32 lost; // of this thread's events, since its previous record
};

struct call_record {
	struct kernel_record header;
	struct kernel_call call;
	__s64 result;
	__u8 never_returns;
	__u8 ran_script; // so arguments read from the new program start with its interpreter
};

struct switch_record {
	struct kernel_record header;
	__u32 cpu;
	struct kernel_wake_up wake_up; // if it was blocked until now
	// If the kernel did not report that it got the CPU: what has been added since it left one.
	// The record's time is then that of a later sign of life.
	struct cpu_account unseen;
};

struct life_record {
	struct kernel_record header;
	__u32 value;
	char name[KERNEL_NAME_SIZE];
};

struct custom_record {
	struct kernel_record header;
	__u32 object, type;
};

// The capture of a descriptor. The names on its path follow, last first, each with a NUL.
struct path_facts {
	__u64 inode;
	__u32 file_system; // its magic number
	__u8 is_deleted;
	__u8 is_unnamed; // it is in no folder, like a pipe
} __attribute__((packed));
