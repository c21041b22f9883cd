// Turns events, in time order, into those of LTTng's kernel tracer.
#pragma once

#include "export/ctf/agenda.h"
#include "export/ctf/tasks.h"

struct ctf_syscall_exit {
	struct ctf_record record; // empty unless the thread is in a call that will return
	uint64_t time_ns;
};

struct ctf_kernel_trace {
	struct ctf_output output;
	struct ctf_tasks tasks;
	struct time_window window;
	struct agenda agenda;
	struct ctf_syscall_exit *exits; // by thread
	struct ctf_record record;

	// A probe's entry has no name until the next event shows whether it is a point.
	struct {
		struct ctf_record record; // or empty
		uint64_t time_ns;
		uint32_t thread, function;
	} held;
};

void ctf_kernel_trace_init(struct ctf_kernel_trace *kernel, struct trace *trace,
			   struct time_window window, struct private_folder *folder);
void ctf_kernel_trace_deinit(struct ctf_kernel_trace *kernel);

// Takes every event, the user trace's too, since they show that a thread runs. It writes
// nothing for a gap.
void ctf_kernel_trace_add(struct ctf_kernel_trace *kernel, const struct event *event);

// Writes what is still due.
void ctf_kernel_trace_end(struct ctf_kernel_trace *kernel);
