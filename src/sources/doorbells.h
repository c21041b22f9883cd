// Sleeps until any of several futexes changes.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vector.h"

// The kernel's struct futex_waitv, which older headers lack.
struct doorbell {
	uint64_t seen, address;
	uint32_t flags, reserved;
};

typedef VECTOR(struct doorbell) doorbell_list;

// Notes the word's value now. A change from then on ends, or prevents, the next sleep.
void doorbells_watch(doorbell_list *doorbells, const uint32_t *word);

// Where the kernel cannot watch them all, this returns within a millisecond.
void doorbells_sleep(const doorbell_list *doorbells, uint64_t most_ns);

void futex_wake_all(const void *word);
