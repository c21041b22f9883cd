// The variables of programs, libraries and the kernel, and their fields.
#pragma once

#include "code/image.h"
#include "memory/names/objects.h"

struct global_table {
	struct trace_writer *writer;
	VECTOR(struct image_globals) of_image; // by serial
};

// Sets the access's object, field and offset. False if no variable lies at the image's `address`.
bool global_table_name(struct global_table *table, struct code_image *image, uint64_t address,
		       struct memory_access *access);

void global_table_deinit(struct global_table *table);
