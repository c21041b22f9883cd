// The bytes that tracing hardware wrote to perf's AUX buffers, whatever its kind.
#pragma once

#include "import/perf_data/stream.h"
#include "perf/fields.h"
#include "perf/memory.h"

enum {
	AUX_PADDING_MAX = 7
};

// What perf copied from a buffer at one time, and padded to a multiple of 8 bytes.
struct aux_chunk {
	int fd;
	uint64_t offset, size; // in the file
	uint64_t position;     // among all that the buffer has taken
	uint64_t reference;    // the hardware's clock as it was copied
};

// The end of an AUX record that tells of a loss. With TRUNCATED the buffer was full at that
// position, so the hardware stopped for a while.
struct aux_mark {
	int32_t cpu, tid;
	uint64_t position, flags;
};

// One CPU's, or one thread's if `cpu` is -1.
struct aux_buffer {
	int32_t cpu, tid;
	VECTOR(struct aux_chunk) chunks;
	VECTOR(struct aux_mark) marks; // in order
};

// All zeroes is none.
struct aux_data {
	uint32_t type;             // perf's number for the kind of hardware, or 0
	VECTOR(uint64_t) settings; // whose meaning depends on it
	VECTOR(struct aux_buffer) buffers;
	struct map buffer_of_owner;
	VECTOR(struct aux_mark) unplaced_marks;
	struct perf_tick_clock clock; // whose multiplier is 0 if the recording has none
	uint64_t size;
};

void aux_data_deinit(struct aux_data *aux);

// In these three, `fields` is at the record's body.
void aux_data_take_info(struct aux_data *aux, struct perf_fields *fields);
void aux_data_take_clock(struct aux_data *aux, struct perf_fields *fields);
void aux_data_take_chunk(struct aux_data *aux, struct perf_fields *fields, int fd,
			 const struct perf_entry *entry);

// A mark may come before its buffer's first chunk, so they are placed at the end.
void aux_data_take_mark(struct aux_data *aux, const struct perf_record *record);
void aux_data_place_marks(struct aux_data *aux);

// A packet may go on in the next chunk, whose position tells how much of this one is padding.
uint64_t aux_unpadded_size(const struct aux_buffer *buffer, size_t index);

// 0 past the end, since old versions of perf wrote fewer.
uint64_t aux_data_setting(const struct aux_data *aux, size_t index);
