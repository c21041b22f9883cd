// What the writer needs of `kernel_calls.c`: each thread's encoder of kernel calls.
#pragma once

#include "trace/write/writer_state.h"

// Frees the thread's encoder, unless a call is open.
void kernel_call_threads_release(struct trace_writer *writer, uint32_t thread);
void kernel_call_threads_destroy(struct trace_writer *writer);
