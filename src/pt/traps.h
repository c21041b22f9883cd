// A thread's ways into the kernel and back: system calls, interrupts and signals.
#pragma once

#include "pt/thread.h"

// Where the kernel is traced.
void pt_take_trap(struct pt_thread *thread, const struct pt_event *event);
void pt_take_trap_return(struct pt_thread *thread, const struct pt_event *event);

// Where tracing ends and begins.
void pt_take_departure(struct pt_thread *thread, const struct pt_event *event);
void pt_take_arrival(struct pt_thread *thread, const struct pt_event *event);
