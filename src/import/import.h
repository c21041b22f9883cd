// Turns another tool's recording into a trace. The kind of recording is told by its content.
#pragma once

#include "pt/decoder.h"

struct import_options {
	const char *input; // a file, a FIFO or a folder, or "-" for standard input
	int output_fd;
	// The recording decides `is_live` and `written`, and brings a kcore_dir if none is named.
	struct code_search search;
	unsigned workers;                   // as in `struct pt_job`
	const struct pt_observer *observer; // or NULL
	uint64_t midr; // of the CPU that made SPE; 0 leaves it to the recording
};

// All zeroes is the empty result.
struct import_result {
	uint64_t start_ns; // the trace's time 0, on the recording's own clock
	uint64_t samples, switches;
	uint64_t accesses, branches; // that were sampled
	bool has_memory;
	bool has_pt;
	struct pt_summary pt;
	uint64_t gaps, lost;
	uint64_t size;          // of the trace
	VECTOR(char *) remarks; // on what is missing; the trace has them too, file by file
};

void import_result_deinit(struct import_result *result);

// Of a recording that is cut or damaged, it keeps what is sound, with a remark and a gap. After an
// error the output is of no use.
struct error *import_recording(const struct import_options *options, struct import_result *result);

// Lists the SPE packets of a recording, whose name is as in `struct import_options`.
struct error *import_dump(const char *path, FILE *out);
