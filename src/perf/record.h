// The records of the kernel's perf rings, which perf.data stores as they are.
#pragma once

#include "perf/events.h"

#define PERF_NO_CPU UINT32_MAX
#define PERF_KERNEL_PATH "[kernel.kallsyms]"

enum {
	PERF_HEADER_SIZE = 8,
	PERF_RECORD_SIZE_MAX = UINT16_MAX,
	PERF_BUILD_ID_MAX = 20,
};

// An array inside a record, which may be unaligned and in the other byte order.
struct perf_words {
	const uint8_t *bytes;
	uint32_t count;
	bool is_big_endian;
};

uint64_t perf_word(const struct perf_words *words, size_t index);

struct perf_bytes {
	const uint8_t *bytes;
	uint32_t size;
};

// What the counter read, or each counter of its group.
struct perf_readings {
	struct perf_words words; // from the first value on
	uint32_t count, stride;  // in words
	uint32_t id_offset;      // from each value to its id, or 0 if there are no ids
};

struct perf_registers {
	uint64_t abi;
	struct perf_words values; // one for each bit of the attributes' mask, or none
};

// Fields that the event's sample_type leaves out are 0.
struct perf_sample {
	uint64_t ip, address;
	uint64_t period; // or the event's fixed one
	struct perf_readings readings;
	struct perf_words chain; // innermost first, with PERF_CONTEXT_ marks
	struct perf_bytes raw;
	struct perf_words branches; // three for each: from, to and flags; the latest first
	struct perf_registers user_registers, interrupted_registers;
	struct perf_bytes user_stack; // as much as was copied
	uint64_t weight;              // or the first part of a PERF_SAMPLE_WEIGHT_STRUCT
	uint16_t weight2, weight3;
	uint64_t data_source, transaction, physical_address, cgroup;
	uint64_t data_page_size, code_page_size;
	struct perf_bytes aux;
};

// MMAP and MMAP2.
struct perf_mapping {
	int32_t pid, tid;
	uint64_t start, size, file_offset;
	bool is_code;
	const char *path;
	char build_id[2 * PERF_BUILD_ID_MAX + 1]; // hex, or empty
};

// It points into the bytes that it was parsed from.
struct perf_record {
	uint32_t type;
	uint16_t misc;
	const struct perf_event *event;
	// From the sample, or the trailer of sample_id_all: -1, PERF_NO_CPU or 0 if it does not
	// say. Whoever knows better, such as the reader of one CPU's ring, may fill them in.
	int32_t pid, tid;
	uint32_t cpu;
	uint64_t time, id;
	bool has_time; // its layout has one, though perf leaves it 0 in records that it makes up
	union {
		struct perf_sample sample;
		struct perf_mapping mapping;
		struct {
			int32_t pid, tid;
			const char *name;
		} comm;
		// FORK, EXIT and ITRACE_START. SWITCH_CPU_WIDE: the other task.
		struct {
			int32_t pid, tid, parent_pid, parent_tid;
		} task;
		uint64_t lost; // LOST and LOST_SAMPLES
		struct {
			uint64_t offset, size, flags;
		} aux;
		struct {
			uint64_t address;
			uint32_t size;
			uint16_t type, flags;
			const char *name;
		} ksymbol;
	};
};

// Reads the PERF_HEADER_SIZE bytes with which every record starts.
struct perf_event_header perf_header_at(const uint8_t *bytes, bool is_big_endian);

// Parses one whole record, header and all. Of a type that it does not know, it gives the header and
// the trailer.
struct error *perf_record_parse(const struct perf_events *events, const void *bytes, size_t size,
				struct perf_record *record);

// `hex` gets 2 * `size` digits and a NUL, or is empty if the id is all zeroes.
void perf_format_build_id(char *hex, const uint8_t *id, size_t size);

// In the mapping of the kernel's own text: the symbol whose address is its `file_offset`, which may
// be "". NULL for any other record.
const char *perf_kernel_anchor(const struct perf_record *record);
