// simple-pt's sideband file: lines of "meta NAME VALUE...", and of
// "TIME PID CR3 ADDRESS OFFSET [SIZE] PATH" for each file that was mapped.
#pragma once

#include "base/buffer.h"
#include "pt/input.h"

struct sideband_mapping {
	bool was_there; // before tracing began
	int32_t pid;
	uint64_t cr3;
	uint64_t address, offset, size; // a size of 0 is all of the file
	char *path;
};

// All zeroes is the empty sideband.
struct simple_pt_sideband {
	struct pt_setup setup; // but for `has_tsc`
	VECTOR(struct sideband_mapping) mappings;
	uint64_t bad_lines;
};

void simple_pt_sideband_deinit(struct simple_pt_sideband *sideband);

// Whether the first line is one of a sideband file.
bool simple_pt_sideband_suits(const struct buffer *text);

void simple_pt_sideband_parse(struct simple_pt_sideband *sideband, const struct buffer *text);
