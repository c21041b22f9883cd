// Writes samples, and the counts by which a decoder accounts for its input.
#pragma once

#include "trace/sample.h"
#include "trace/write/writer.h"

// Returns its number, counting from 0.
uint32_t trace_writer_add_counter(struct trace_writer *writer, const struct trace_counter *counter);

// A thread's times never decrease; the file gets times that are clamped so. A stack of more than
// SAMPLE_FRAMES_MAX frames is truncated.
void trace_writer_add_sample(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			     const struct sample *sample);

// Adds to a count that `weft info` shows. Its name is a path of lower-case words with dots between
// them, such as "pt.packets.psb". An amount of 0 makes it show too.
void trace_writer_add_tally(struct trace_writer *writer, const char *name, uint64_t amount);
