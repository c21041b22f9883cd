// The part of a code_map that only this folder sees.
#pragma once

#include "base/text_set.h"
#include "code/timelines.h"

struct mapped {
	uint64_t start, end, file_offset;
	struct code_image *image; // NULL unless it is executable
	const char *path;
	bool is_anonymous;
	uint32_t serial; // from 1
};

struct code_map {
	struct code_finder *finder;
	uint64_t kernel_start;
	VECTOR(struct mapped) mappings; // a layout's value is an index plus 1
	struct text_set paths;
	// Data comes and goes far more often than code, whose epochs it must not end.
	struct timelines code, all;
	uint32_t last_serial;
	uint32_t forgetting_id; // it next forgets once `all` has given out this id
};

// NULL where nothing is mapped.
static inline const struct mapped *mapped_of(const struct code_map *map, struct layout_run run)
{
	return run.value ? &map->mappings.items[run.value - 1] : NULL;
}

// Of an executable one.
uint64_t mapped_bias(const struct mapped *mapped);
