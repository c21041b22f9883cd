// The bytes of Arm SPE, wherever they lie in a recording.
#pragma once

#include "import/input.h"
#include "import/target.h"
#include "perf/memory.h"

#define SPE_TICKS_REMARK                                                                           \
	"times are ticks of the CPU's counter, shown as nanoseconds, since its rate was not "      \
	"recorded"

// A run of an AUX buffer's bytes in a file, and the flags of the AUX record that ends with it.
struct spe_run {
	int fd;
	uint64_t offset, size;
	uint64_t aux_flags;
};

// All that one CPU, or one thread, sampled. All zeroes is none of it.
struct spe_input {
	VECTOR(struct spe_run) runs;
	size_t run;    // the one that is being read
	uint64_t done; // of that run
	int failure;   // an errno
};

void spe_input_deinit(struct spe_input *input);

// For `struct perf_spe_setup`, with the input as its context.
bool spe_input_refill(void *context, struct perf_spe_stream *stream);

// Why it could not be read to its end, or NULL.
struct error *spe_input_check(const struct spe_input *input);

// That of its first record. False if that has no timestamp.
bool spe_input_first_ticks(struct spe_input input, uint64_t *ticks);

struct error *spe_input_dump(struct spe_input input, FILE *out);
struct error *spe_refuse_dump(const char *name);

// Remarks on a CPU whose data sources have no known meaning. `midr` may be 0.
void spe_remark_on_cpu(struct import_target *target, uint64_t midr);
