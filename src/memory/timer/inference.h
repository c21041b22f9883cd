// Finds the access behind a timer's sample. A CPU takes an interrupt once the instruction that it
// was waiting for is done, so the costly one is the last that ran, not the one it would run next.
#pragma once

#include "memory/timer/outline.h"
#include "memory/timer/registers.h"

enum {
	// A compiler may fold a small negative index into a table's address, which then lies in the
	// object before it.
	NEARBY_SIZE = 64
};

struct instruction_set {
	instruction_decoder *decode;
	bool fuses_branches; // no interrupt comes between a comparison and its branch
};

// A function, at the addresses at which it ran.
struct sampled_function {
	struct code_run code;
	const struct outline *outline;
	// Reads a word of a table of jumps, as it ran. False if it is not in the function's file.
	bool (*read_pointer)(void *context, uint64_t address, uint64_t *pointer);
	void *context;
};

enum inference_outcome {
	INFERRED_ACCESS,
	INFERRED_NO_ACCESS,
	INFERRED_AMBIGUOUS, // an access comes before the address, but a branch leads there too
	INFERRED_NO_CODE,   // the code is missing, or could not be decoded
	INFERENCE_OUTCOMES,
};

struct inference {
	enum inference_outcome outcome;
	struct memory_access access;
	// Where the address is unknown: it is in the object that holds the NEARBY_SIZE bytes from
	// here, if one does. Otherwise 0.
	uint64_t nearby;
};

// `ip` lies in the function.
struct inference infer_access(const struct instruction_set *set,
			      const struct sampled_function *function, uint64_t ip,
			      const struct registers *registers);
