// What the probe's own files share. This code runs inside the traced program, on any of its
// threads, in signal handlers too, with no libc.
#pragma once

#include "probe/home.h"

#pragma GCC visibility push(hidden)

extern uint8_t probe_start[];

static inline struct probe_home *home(void)
{
	return (struct probe_home *)probe_start;
}

static inline bool recorder_alive(void)
{
	return SHARED_LOAD(home()->pool.control.recorder) == home()->config.recorder;
}

static inline uint64_t thread_word(uint64_t offset)
{
	uint64_t word;

	__asm__ volatile("mov %%fs:(%1), %0" : "=r"(word) : "r"(offset));
	return word;
}

// The stack as gate.S leaves it.
struct saved_registers {
	uint64_t rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, flags;
	uint64_t stub, word;
	uint8_t red_zone[128];
};

static inline uint64_t saved_sp(const struct saved_registers *registers)
{
	return (uint64_t)(registers + 1);
}

void probe_event(struct saved_registers *registers);
void probe_hook(struct saved_registers *registers);

#pragma GCC visibility pop
