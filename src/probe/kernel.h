// The probe's only ways to the kernel. Under a seccomp filter it makes no system call at all.
#pragma once

#include <errno.h>

#include "probe/inside.h"

#pragma GCC visibility push(hidden)

enum {
	KERNEL_FORBIDDEN = -ECANCELED
};

long kernel_call(long number, long a, long b, long c, long d, long e);

// Returns once no other thread is in, or about to make, one of the probe's system calls.
void kernel_forbid(void);

void kernel_ring_doorbell(void);

// Returns when `*word` may have changed, or after a while. False if it has only spun.
bool kernel_pause(const uint32_t *word, uint32_t seen);

// True too where the kernel may not be asked.
bool kernel_can_read(uint64_t address);

// Copies what the program is about to give the kernel. False if the kernel would find a fault.
bool kernel_read_argument(void *copy, uint64_t address, size_t size);

// Whether the ticks are the recorder's last reading, and so stand still when it does.
bool clock_is_recorders(void);

uint64_t clock_ticks(void);

#pragma GCC visibility pop
