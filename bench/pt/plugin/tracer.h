// One CPU's tracing hardware, after the Intel SDM. It writes a stream, and the truth beside it.
#pragma once

#include "instruction.h"
#include "packets.h"

enum {
	RETURN_STACK_SIZE = 64
};

struct tracer {
	struct packets out;
	bool is_enabled; // the SDM's PacketEn
	bool owes_mode;  // MODE.Exec must come before the next TIP.PGE
	uint64_t cr3;
	uint64_t returns[RETURN_STACK_SIZE];
	unsigned return_top, return_count;
	uint64_t next_psb;                              // in bytes
	uint64_t next_mtc, next_overflow, overflow_end; // in cycles
	uint64_t lost;     // instructions, in the overflow that is going on
	uint64_t reported; // bytes, in AUX records
	uint64_t count, hash;
	FILE *addresses; // or NULL
};

// Either of `cpu` and `tid` is -1.
struct tracer *tracer_create(int cpu, int tid);
void tracer_close_all(void);

// The kernel sets and clears TraceEn, at a moment when packets are not enabled.
void tracer_start(struct tracer *tracer);
void tracer_stop(struct tracer *tracer);

// Time passes in code that is not traced.
void tracer_wait(struct tracer *tracer, uint64_t duration);

// The instruction at `ip` is the next to run. This enables packets.
void tracer_arrive(struct tracer *tracer, uint64_t ip);

// For these two, a `next` of 0 is code that is not traced.
void tracer_retire(struct tracer *tracer, const struct instruction *instruction, uint64_t next);
// The instruction at `ip` has not run.
void tracer_interrupt(struct tracer *tracer, uint64_t ip, uint64_t next);

// Writes a PIP.
void tracer_set_cr3(struct tracer *tracer, uint64_t cr3);
