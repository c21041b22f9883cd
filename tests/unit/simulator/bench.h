// Runs the decoder on streams in memory, with a sideband that the test fills in.
// A tick of the TSC is a nanosecond.
#pragma once

#include "../trace_builder.h"
#include "fake_code.h"
#include "pt/decoder.h"

// A stream's first thread is FIRST_TID, unless a turn says otherwise.
struct turn {
	int32_t cpu, tid;
	uint64_t time_ns;
};

struct turns {
	struct turn *items; // in time order
	size_t count, capacity;
};

struct bench {
	struct trace_builder builder;
	struct code_catalog *catalog;
	struct pt_decoder *decoder;
	const struct turns *turns;
	VECTOR(int32_t) tids;
	VECTOR(struct pt_stream) streams; // of the next run
	int fd;
	struct pt_summary summary; // once it is finished
};

// `turns` may be NULL. The bench must not move afterwards.
void bench_init(struct bench *bench, struct code_map *map, const struct turns *turns,
		struct pt_setup setup, unsigned workers);

// Adds a piece to a CPU's stream. CPUs below it get a stream too.
void bench_add(struct bench *bench, size_t cpu, const void *bytes, size_t size, const char *loss);

// Decodes what has been added since the last run.
void bench_run(struct bench *bench);

// Releases the bench, and returns its trace. It aborts unless that is whole and sound.
struct trace *bench_finish(struct bench *bench);
