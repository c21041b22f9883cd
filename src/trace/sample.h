// Where a thread was when a counter or a timer interrupted it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_CPU UINT32_MAX

enum {
	SAMPLE_FRAMES_MAX = 1024
};

struct sample_frame {
	uint64_t address; // as it ran
	uint32_t function;
};

// What is counted between samples, as perf names it: "cycles:u", "cpu-clock".
struct trace_counter {
	const char *name;
	bool counts_time; // periods are nanoseconds
};

struct sample {
	uint64_t ip;
	uint64_t period; // how much of the counter it stands for
	uint32_t counter;
	uint32_t cpu; // or NO_CPU
	// The innermost comes first, and is the function of `ip`. There is always one.
	const struct sample_frame *frames;
	uint32_t frame_count;
	bool truncated; // outer frames are missing
	// So many of the innermost frames are left out, but never all. Only a selection sets it.
	uint32_t hidden_frames;
};
