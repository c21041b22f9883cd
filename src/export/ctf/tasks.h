// Follows which thread is on which CPU, and writes LTTng's events of scheduling and of processes.
//
// weft records each thread's states, whereas LTTng's readers follow each CPU's switches, and charge
// an event to the thread that its CPU last switched to. So an event goes to a CPU's stream only
// while its own thread is that one, and otherwise to the stream that has no CPU.
#pragma once

#include "export/ctf/output.h"
#include "trace/stream.h"

struct ctf_task {
	char *name;   // printable
	uint32_t cpu; // that it was last switched to, while it is known to run; or CTF_NO_CPU
	bool is_blocked;
	bool is_known; // to the kernel trace's readers
	// Its own call while that is making a task, or its parent's until it has run.
	bool is_cloning, is_cloned;
	uint8_t clone_abi;
	uint32_t clone_number;
};

struct ctf_tasks {
	struct trace *trace;
	struct ctf_output *output;
	struct ctf_task *items; // by thread
	struct map leaders;     // from a pid to its main thread
	struct map cloners;     // from a pid to its thread that last began to clone
	uint32_t *current;      // by CPU: the thread that it last switched to, or NO_THREAD
	struct ctf_record record;
};

void ctf_tasks_init(struct ctf_tasks *tasks, struct trace *trace, struct ctf_output *output);
void ctf_tasks_deinit(struct ctf_tasks *tasks);

struct ctf_place ctf_tasks_place(const struct ctf_tasks *tasks, uint32_t thread, uint64_t time_ns);

// Comes before a thread's first event.
void ctf_tasks_introduce(struct ctf_tasks *tasks, const struct event *first);
void ctf_tasks_end(struct ctf_tasks *tasks, uint32_t thread, uint64_t time_ns);

void ctf_tasks_note_syscall(struct ctf_tasks *tasks, const struct event *event);
void ctf_tasks_note_syscall_exit(struct ctf_tasks *tasks, uint32_t thread);
void ctf_tasks_note_gap(struct ctf_tasks *tasks, uint32_t thread);

void ctf_tasks_put_sched(struct ctf_tasks *tasks, const struct event *event);
void ctf_tasks_put_process(struct ctf_tasks *tasks, const struct event *event);
