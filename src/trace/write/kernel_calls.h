// Writes the calls of kernel functions. They are a stream of their own, which readers nest inside
// the thread's user calls. On each thread times never decrease, and are clamped so.
#pragma once

#include "base/buffer.h"
#include "trace/write/writer.h"

// `arguments` and `result` are as `values_pack` makes them, and may be empty.
void trace_writer_enter_kernel(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			       uint32_t function, struct kernel_place place,
			       const struct buffer *arguments);

// Ends the thread's innermost kernel call, if it has one.
void trace_writer_exit_kernel(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			      enum exit_how how, const struct buffer *result);

// Names some of the kernel's code, so that readers can name a `parent_ip`. Once for each.
void trace_writer_add_kernel_symbol(struct trace_writer *writer,
				    const struct trace_kernel_symbol *symbol);
