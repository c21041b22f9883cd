// Stands in for src/code, with images that a test makes in memory.
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "code/catalog.h"
#include "code/map.h"

#define USER_BIAS UINT64_C(0x7f12fffff000) // so that addresses differ above their low 32 bits
#define KERNEL_BIAS UINT64_C(0xffffffff81000000)
#define FAKE_ABSENCE "the file was not found"

struct fake_span {
	uint64_t start, end;
	struct code_function *function; // NULL for the PLT
	bool is_part;
};

struct fake_pad {
	uint64_t return_address, address;
};

// All zeroes is an image with nothing in it. Its addresses count from 0.
struct code_image {
	struct buffer bytes;
	VECTOR(struct fake_span) spans; // in order
	VECTOR(struct fake_pad) pads;
	VECTOR(struct code_function *) functions, nameless;
	struct code_module module;
	bool is_missing;
};

// Every process has the first at USER_BIAS, and the kernel is at KERNEL_BIAS.
struct code_map {
	struct code_image images[2];
	uint64_t period;  // if not 0, the images repeat all over their halves of the addresses
	uint64_t exec_ns; // if not 0, each process has another program from then on
};

void fake_map_init(struct code_map *map);
void fake_map_deinit(struct code_map *map);

// `symbol` may be NULL.
struct code_function *fake_function(struct code_image *image, uint64_t address, const char *symbol);
