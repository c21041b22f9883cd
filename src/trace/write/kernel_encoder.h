// Collects each thread's events of the `kernel_kinds`, and writes their chunks.
#pragma once

#include "trace/event.h"
#include "trace/write/writer_state.h"

// `event` is of one of those kinds.
void kernel_encoders_add(struct trace_writer *writer, const struct event *event);
void kernel_encoders_flush_thread(struct trace_writer *writer, uint32_t thread);

// Takes NULL too. What is pending is dropped.
void kernel_encoders_destroy(struct kernel_encoders *encoders);
