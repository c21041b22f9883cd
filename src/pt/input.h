// Intel PT's bytes, and what it takes to understand them. They may come from a file or a ring.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/ticks.h"
#include "base/vector.h"

// A run of a stream's bytes, in a file that can be read at any offset.
struct pt_piece {
	int fd;
	uint64_t offset, size;
	uint64_t reference_tsc; // within hours of its packets, which lack the top byte; or 0
	// NULL if it goes on from the piece before, even in the middle of a packet. Otherwise why
	// bytes are missing before it, for a gap; the text must outlast the decoder. A piece may be
	// empty, to tell of a loss at the end.
	const char *loss;
};

// All that one CPU, or one thread, traced.
struct pt_stream {
	int32_t cpu; // or -1
	int32_t tid; // or -1
	VECTOR(struct pt_piece) pieces;
};

// How the hardware was set up. 0 is "unknown" for each ratio.
struct pt_setup {
	bool has_tsc;                      // without it, each instruction counts as a nanosecond
	uint8_t mtc_period;                // an MTC comes every 2^N ticks of the crystal
	uint32_t tsc_ticks, crystal_ticks; // in the same time
	uint8_t nominal_ratio;             // the TSC's rate over the bus clock's, for CYC
};

// Who ran. Ids are -1 where that is unknown.
struct pt_task {
	int32_t pid, tid;
};

enum pt_moment {
	PT_MOMENT_RUNNING,
	// Tracing has just been enabled. If nobody is known to run then, it is the next who does.
	PT_MOMENT_ENABLED,
	// The kernel is switching tasks. It is the one that comes in at the nearest switch.
	PT_MOMENT_SWITCHING,
};

// What a recording knows besides the packets. Times are the trace's.
struct pt_sideband {
	void *context;
	// Any number of threads may call these two at once.
	// The conversion of times near `tsc`.
	struct tick_scale (*scale_at)(void *context, uint64_t tsc);
	// `cr3` is that of the last PIP packet, or 0.
	struct pt_task (*task_at)(void *context, const struct pt_stream *stream, uint64_t time_ns,
				  uint64_t cr3, enum pt_moment moment);
	// Only the thread that called the decoder calls these two.
	// The task's number in the trace, which may be new. It is asked even for unknown ids.
	uint32_t (*thread_of)(void *context, struct pt_task task, uint64_t time_ns);
	void (*add_gap)(void *context, uint32_t thread, uint64_t time_ns, const char *reason);
};
