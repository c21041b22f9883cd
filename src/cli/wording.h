// Moments, counts and losses, as every reader words them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"
#include "trace/reader.h"

struct counted {
	char text[64];
};

// Seconds into the trace, "12", or the local time, "2024-05-17 09:30:12".
struct short_text format_second(uint64_t second, bool wall_clock);

// The same, and nine decimals.
struct short_text format_moment(uint64_t ns, bool wall_clock);

// "1 call", "1,234 calls".
struct counted count_of(uint64_t count, const char *one, const char *many);

// "dropped by --budget at 1.500000000s". The caller frees the result.
char *describe_switch_off(struct switch_off off, const struct trace *trace, bool wall_clock);

// "12 events, in 2 gaps", for a trace that has gaps. The caller frees the result.
char *describe_loss(const struct trace_totals *totals);

// "file.c:12", or NULL. Both take NULL too, and the caller frees the result.
char *source_text(const char *path, uint32_t line);
char *function_source(const struct trace_function *function);
