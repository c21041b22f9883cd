// Reads a part's records in the order in which they were written, and unpacks compressed ones.
#pragma once

#include <zstd.h>

#include "import/perf_data/data.h"

// The records that perf itself writes, beside the kernel's.
enum perf_tool_record {
	TOOL_RECORD_FIRST = 64,
	TOOL_RECORD_ATTR = 64,
	TOOL_RECORD_TRACING_DATA = 66,
	TOOL_RECORD_BUILD_ID = 67,
	TOOL_RECORD_AUX_INFO = 70,
	TOOL_RECORD_AUX_DATA = 71,
	TOOL_RECORD_EVENT_UPDATE = 78,
	TOOL_RECORD_TIME_CONVERSION = 79,
	TOOL_RECORD_FEATURE = 80,
	TOOL_RECORD_COMPRESSED = 81,
	TOOL_RECORD_COMPRESSED_ALIGNED = 83,
	TOOL_RECORD_LIMIT = 128, // a type from here on is damage
};

struct perf_entry {
	struct perf_event_header header;
	const uint8_t *bytes; // with the header; they last until the next entry
	// What follows some records in the file, beyond their own size; as much of it as is there.
	uint64_t payload_offset, payload_size;
};

// Bytes that are taken from the front.
struct perf_window {
	struct buffer buffer;
	size_t taken;
};

struct perf_stream {
	const struct perf_part *part;
	bool is_big_endian;
	uint64_t offset; // in the file, of the first byte in `read` that is not taken
	struct perf_window read, unpacked;
	size_t read_size; // of the last read; it starts small again after each payload
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed; // lies in `read`
	bool may_unpack_more;
	uint64_t packed_size, unpacked_cost;
	uint64_t given_size; // of the entries so far
	char *trouble;       // why it ended early, or NULL
};

void perf_stream_init(struct perf_stream *stream, const struct perf_data *data,
		      const struct perf_part *part);
void perf_stream_deinit(struct perf_stream *stream);

// False at the end, or at what cannot be read.
bool perf_stream_next(struct perf_stream *stream, struct perf_entry *entry);
