// The bytes that tracing hardware wrote to perf's AUX buffers, whatever its kind.
#pragma once

#include "import/perf_data/stream.h"
#include "perf/fields.h"

// What perf copied from a buffer at one time, and padded to a multiple of 8 bytes.
struct aux_chunk {
	int fd;
	uint64_t offset, size; // in the file
	uint64_t position;     // among all that the buffer has taken
	uint64_t reference;    // the hardware's clock as it was copied
};

// One CPU's, or one thread's if `cpu` is -1.
struct aux_buffer {
	int32_t cpu, tid;
	VECTOR(struct aux_chunk) chunks;
};

// The buffer was full at that position, so the hardware stopped for a while.
struct aux_truncation {
	int32_t cpu, tid;
	uint64_t position;
};

// All zeroes is none.
struct aux_data {
	uint32_t type;             // perf's number for the kind of hardware, or 0
	VECTOR(uint64_t) settings; // whose meaning depends on it
	VECTOR(struct aux_buffer) buffers;
	struct map buffer_of_owner;
	VECTOR(struct aux_truncation) truncations;
	uint64_t size;
};

void aux_data_deinit(struct aux_data *aux);

// In these two, `fields` is at the record's body.
void aux_data_take_info(struct aux_data *aux, struct perf_fields *fields);
void aux_data_take_chunk(struct aux_data *aux, struct perf_fields *fields, int fd,
			 const struct perf_entry *entry);

void aux_data_take_truncation(struct aux_data *aux, const struct perf_record *record);

// The index of the buffer that it happened to, or the number of buffers if there is none.
size_t aux_data_buffer_of(const struct aux_data *aux, const struct aux_truncation *truncation);

// 0 past the end, since old versions of perf wrote fewer.
uint64_t aux_data_setting(const struct aux_data *aux, size_t index);
