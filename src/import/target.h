// The trace that an import writes, and the code that it refers to. Every format fills one.
#pragma once

#include "base/memory.h"
#include "import/import.h"
#include "perf/session.h"

enum {
	// Of a cache line. Few CPUs have another.
	IMPORT_LINE_SIZE = 64
};

struct import_target {
	const struct import_options *options;
	struct import_result *result;
	// These are NULL until it begins.
	struct trace_writer *writer;
	struct code_finder *finder;
	struct code_map *map;
	struct code_catalog *catalog;
	char *kcore_dir;
	void *format; // for the importer's own use
};

// `kcore_dir` is the recording's own, or NULL. `written_here` is 0 unless it is of this boot.
void import_target_begin(struct import_target *target, struct trace_header header,
			 const char *kcore_dir, time_t written_here);

void import_target_remark(struct import_target *target, const char *format, ...) PRINTF_LIKE(2, 3);
void import_target_add_gap(struct import_target *target, uint32_t thread, uint64_t time_ns,
			   const struct gap *gap);

struct error *import_target_decode_pt(struct import_target *target, const struct pt_setup *setup,
				      struct pt_sideband sideband, const struct pt_stream *streams,
				      size_t count);

// Its host's context is the target, and lacks the two functions for times.
struct perf_session_setup import_target_session_setup(struct import_target *target,
						      const struct perf_events *events);

// The trace ends at `end_ns`, or with its PT if that is later.
struct error *import_target_finish(struct import_target *target, uint64_t end_ns);
struct error *import_target_finish_session(struct import_target *target,
					   const struct perf_session *session);

void import_target_deinit(struct import_target *target);

// The earliest time of the streams' first TSC packets, or UINT64_MAX.
uint64_t import_first_pt_time(const struct pt_stream *streams, size_t count,
			      const struct tick_scale *scale);
