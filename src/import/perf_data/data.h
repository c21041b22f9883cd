// A perf.data as a file, a pipe's contents or a folder: its events, its facts, and where its
// records lie.
#pragma once

#include "import/input.h"
#include "import/perf_data/facts.h"

// A run of records. A folder has one for each of perf's threads, after the main one.
struct perf_part {
	char *name;
	int fd;
	uint64_t start, end;
	bool is_unfinished; // more should have followed `end`
	// From the survey: for each block of records, the earliest time in it or after it.
	VECTOR(uint64_t) floors;
};

struct perf_data {
	bool is_piped; // so its events and facts are among its records
	struct perf_events events;
	struct perf_facts facts;
	VECTOR(struct perf_part) parts;
	size_t missing_parts; // as the numbers of the others show
	char *kcore_dir;      // or NULL
};

bool perf_data_has_magic(const struct buffer *head);

// Takes over the input's descriptor.
struct error *perf_data_init(struct perf_data *data, struct import_input *input);

// Harmless after a failed `perf_data_init`.
void perf_data_deinit(struct perf_data *data);

// Adds an event from its attributes, which come first in `in`.
struct error *perf_data_add_event(struct perf_data *data, struct cursor *in,
				  struct perf_event **event);

// All that is left in `in` is ids.
void perf_data_add_ids(struct perf_data *data, const struct perf_event *event, struct cursor *in);

// Of all its parts' records.
uint64_t perf_data_size(const struct perf_data *data);
