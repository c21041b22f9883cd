// Holds the bytes of AUX rings until they are decoded: all of them in a file that has no name, or
// only the newest in memory. The CPUs share it, so a busy one may have all of its room.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"
#include "sources/clock.h"

struct aux_piece {
	uint32_t cpu;
	uint64_t offset, size;    // in the store's file; it may be empty, to tell of a loss
	struct clock_pair stored; // when
	const char *loss;         // why bytes are missing before it, or NULL
	uint64_t charged;         // the store's, at that time
};

struct aux_store {
	int fd;
	uint64_t capacity;
	bool keeps_newest;
	VECTOR(struct aux_piece) pieces; // those before `first` are dropped
	size_t first;
	VECTOR(const char *) dropped; // by CPU: why its oldest bytes are missing, or NULL
	uint64_t written, held;
	uint64_t charged;    // see `aux_store_charge`
	uint64_t dropped_ns; // when the newest of the dropped bytes were stored
	int failure;         // the errno of a write, after which nothing more is stored
};

// It takes no more than `capacity` bytes, or any number if that is 0.
struct error *aux_store_init_file(struct aux_store *store, const char *folder, uint64_t capacity);
struct error *aux_store_init_ring(struct aux_store *store, uint64_t capacity);

// Harmless if `fd` is -1.
void aux_store_deinit(struct aux_store *store);

void aux_store_add(struct aux_store *store, uint32_t cpu, const uint8_t *bytes, size_t size,
		   struct clock_pair now);

// `reason` must outlast the store.
void aux_store_add_loss(struct aux_store *store, uint32_t cpu, const char *reason,
			struct clock_pair now);

// Counts memory that must stay for as long as the bytes now held do, such as their sideband's. A
// ring drops its oldest bytes once that too exceeds its capacity.
void aux_store_charge(struct aux_store *store, uint64_t size);

// The oldest piece, or NULL.
const struct aux_piece *aux_store_oldest(const struct aux_store *store);

// Removes the oldest piece. Its bytes stay in the file until more are added.
bool aux_store_take(struct aux_store *store, struct aux_piece *piece);
