// The recorder's side of one pool of rings: making it inside a program, and letting it go.
#pragma once

#include <linux/futex.h>
#include <stdbool.h>

#include "probe/pool.h"
#include "process/remote_calls.h"

struct shared_pool {
	struct pool *memory;
	int fd;         // a memfd, or -1
	int segment_id; // or else System V memory
};

// Maps a new pool at `address` in the program, and here. `name` is an address in the program.
struct error *shared_pool_init(struct shared_pool *pool, struct remote_calls *calls,
			       uint64_t address, uint64_t name);

// Any probe that still uses the pool stops recording.
void shared_pool_deinit(struct shared_pool *pool);

// False once every process that mapped it has ended or executed another program.
bool shared_pool_in_use(const struct shared_pool *pool);

// What a pool's `recorder` field holds while this thread lives.
uint32_t recorder_token(void);
