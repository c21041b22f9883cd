// Turns Intel PT into a trace's calls, on several cores and in bounded memory.
#pragma once

#include "base/progress.h"
#include "code/catalog.h"
#include "code/map.h"
#include "pt/input.h"

// For tests and benchmarks, which judge the decoder without its calls. Only tallies are written.
struct pt_observer {
	void *context;
	// Either may be NULL. If one is not, there is one worker, and it takes a stream at a time.
	void (*instruction)(void *context, uint64_t address);
	// After each TSC, MTC or CYC packet that tells the time; `offset` is in the stream.
	void (*time)(void *context, const struct pt_stream *stream, uint64_t offset,
		     uint64_t time_ns);
};

// All that it points to must outlast the decoder.
struct pt_job {
	struct pt_setup setup;
	struct pt_sideband sideband;
	struct code_map *map;
	struct code_catalog *catalog;
	struct trace_writer *writer;        // no other source may write its threads' calls
	unsigned workers;                   // 0 for one on each CPU that weft may use
	const struct pt_observer *observer; // or NULL
	void (*add_remark)(void *context, const char *text); // or NULL, to write them directly
	void *remark_context;
};

struct pt_summary {
	uint64_t bytes, instructions, calls;
	uint64_t errors; // places where the flow was lost: overflow, loss, damage, missing code
	uint64_t end_ns; // the time of the last packet
};

struct pt_decoder *pt_decoder_create(const struct pt_job *job);

// It goes before the writer finishes.
void pt_decoder_destroy(struct pt_decoder *decoder);
DEFINE_AUTO_DESTROY(pt_decoder)

// Decodes each stream from its first PSB, and adds calls, gaps, remarks and "pt." tallies to the
// trace. Calls that are open at the end exit as unfinished. A later run may bring later bytes.
// Only a file that cannot be read is an error. `progress` may be NULL, and advances in bytes.
struct error *pt_decoder_run(struct pt_decoder *decoder, const struct pt_stream *streams,
			     size_t stream_count, struct progress *progress);

// Of all runs so far.
struct pt_summary pt_decoder_summary(const struct pt_decoder *decoder);

// The first TSC packet after the stream's first PSB, from which a trace may count its time.
bool pt_stream_first_tsc(const struct pt_stream *stream, uint64_t *tsc);
