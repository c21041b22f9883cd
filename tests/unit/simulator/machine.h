// Runs a program's threads on several CPUs, and keeps their packets and their true calls.
#pragma once

#include "bench.h"
#include "encoder.h"
#include "program.h"

enum {
	CPUS = 3,
	THREADS = 4,
	NO_CALL = -1,
};

enum kernel_mode {
	KERNEL_UNTRACED,
	KERNEL_TRACED,
	KERNEL_UNKNOWN, // traced, but its code is missing
};

// For each "every", 0 means never.
struct machine_setup {
	struct encoder encoder;
	enum kernel_mode kernel;
	bool loses_calls; // the decoder may not know of a signal that ends
	bool switches;    // otherwise each CPU keeps its thread
	unsigned psb_every, noise_every, interrupt_every; // in instructions
	unsigned signal_every;                            // in returns to user mode
	unsigned overflow_every;                          // in returns
};

// An entry or an exit.
struct true_event {
	const char *function;
	bool is_exit;
	enum exit_how how;
	long caller;    // the index of its entry, or NO_CALL
	bool is_lost;   // in an overflow
	size_t left_at; // the index of the next event when it jumped to a stub, or 0
};

struct machine_frame {
	uint64_t return_address;
	long call;                  // the index of its entry, or NO_CALL for what the trace hides
	uint64_t pad, jump_address; // of the call that made it, and of its own use of setjmp
	bool is_trap, is_signal;
};

struct machine_thread {
	uint64_t ip;
	VECTOR(struct machine_frame) frames;
	VECTOR(struct true_event) events;
	bool is_running;
	bool is_cut_off; // from its calls, so that a signal's handler would pass for one of them
	unsigned overflows;
};

struct cpu {
	struct encoder encoder;
	struct machine_thread *thread, *next;
	unsigned overflow_left; // instructions
};

struct machine {
	const struct program *program;
	struct machine_setup setup;
	uint64_t random, tsc;
	size_t depth_limit;
	struct machine_thread threads[THREADS];
	struct cpu cpus[CPUS], *cpu;
	struct encoder void_encoder;
	struct turns turns;
	uint64_t instructions; // that were traced
};

void machine_init(struct machine *machine, const struct program *program,
		  struct machine_setup setup, uint64_t seed);
void machine_deinit(struct machine *machine);

// Tracing is enabled, after a PSB, and then disabled. It adds to each CPU's bytes.
void machine_run(struct machine *machine, unsigned instructions);

// The calls that are open end as unfinished.
void machine_finish(struct machine *machine);
