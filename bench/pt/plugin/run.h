// What all parts of the plugin share: the settings, the simulated clock, chance, and the journal.
#pragma once

#include <stdint.h>
#include <stdio.h>

// The numbers are those of bench/pt/options.py, which explains them.
// clang-format off
#define SETTINGS(X) \
	X(return_compression) X(psb_bytes) X(deferred_tips) X(long_tnt) X(tsc) \
	X(mtc) X(cyc) X(mtc_period) X(pad) X(pip) \
	X(overflow_every) X(interrupt_every) X(cpus) X(migrate_every) X(piece_bytes) \
	X(split_packets) X(keep_addresses) X(seed) X(kernel) X(first_tsc) \
	X(nominal_ratio) X(core_ratio) X(tsc_per_crystal) X(compress_after_psb)
// clang-format on

struct settings {
	const char *folder;
#define X(name) uint64_t name;
	SETTINGS(X)
#undef X
};

#define NEVER UINT64_MAX

extern struct settings settings;
extern uint64_t cycles; // of the core; an instruction takes one

void run_begin(int count, char **arguments);

__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);
void *allocate(size_t size);

// Creates a file in the output folder.
__attribute__((format(printf, 1, 2))) FILE *create_output(const char *format, ...);
void close_output(FILE *file);
// NULL if that folder has no such file.
FILE *open_input(const char *name);

// Adds a line to the journal, after the TSC. bench/pt/recording.py reads it.
__attribute__((format(printf, 1, 2))) void journal(const char *format, ...);
void journal_close(void);

uint64_t tsc_at(uint64_t cycle);
uint64_t first_cycle_at(uint64_t tsc);

uint64_t random_below(uint64_t limit);
// A cycle that is `mean` from now on average, or NEVER if that is 0.
uint64_t random_cycle(uint64_t mean);
