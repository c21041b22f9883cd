// Which code each process had mapped, at each time of a recording.
// One thread adds to it, in time order. While nothing is added, any number may look things up.
#pragma once

#include "code/finder.h"

struct code_mapping {
	uint64_t start, end, file_offset;
	struct recorded_file file;
};

struct code_place {
	struct code_image *image;
	uint64_t bias;       // an address as it ran, less this, is the image's
	uint64_t start, end; // as they ran; every address between them has this image and bias
};

// A process's mappings between two changes to them.
struct code_epoch {
	uint32_t id;      // differs between any two epochs, and is never 0
	uint32_t program; // the same from one fork or exec to the next, and differs otherwise
	uint64_t from_ns, to_ns;
};

struct code_map *code_map_create(struct code_finder *finder);
void code_map_destroy(struct code_map *map);
DEFINE_AUTO_DESTROY(code_map)

// Addresses from here up are the kernel's. By default that is the upper half of 64 bits.
void code_map_set_kernel_start(struct code_map *map, uint64_t start);

// A mapping covers what earlier ones had at its addresses. A child starts with its parent's.
void code_map_add(struct code_map *map, int32_t pid, uint64_t time_ns,
		  const struct code_mapping *mapping);
// For a mapping that is not executable. Only data_places.h sees those, and they end no epoch.
void code_map_add_data(struct code_map *map, int32_t pid, uint64_t time_ns,
		       const struct code_mapping *mapping);
void code_map_fork(struct code_map *map, int32_t parent_pid, int32_t pid, uint64_t time_ns);
void code_map_exec(struct code_map *map, int32_t pid, uint64_t time_ns);
void code_map_exit(struct code_map *map, int32_t pid, uint64_t time_ns);

// Frees what only questions about earlier times would need, once that is worth the work.
void code_map_forget_before(struct code_map *map, uint64_t time_ns);

struct code_epoch code_map_epoch(struct code_map *map, int32_t pid, uint64_t time_ns);

// Hardware's times run a little early, so where nothing is mapped yet, the program's next mapping
// of that address counts. False if there is none. It is always true of a kernel's address.
bool code_map_find(struct code_map *map, int32_t pid, uint64_t time_ns, uint64_t address,
		   struct code_place *place);

// The function at an address as it ran; "[unknown]" of its module, or of none, if nothing names it.
const struct code_function *code_map_function(struct code_map *map, int32_t pid, uint64_t time_ns,
					      uint64_t address);
