// Counts and times each kind of system call.
#pragma once

#include "analysis/distribution.h"
#include "base/map.h"
#include "base/vector.h"
#include "syscalls/describe.h"
#include "trace/stream.h"

struct syscall_tally {
	struct syscall_name name;
	uint8_t abi;                   // an enum syscall_abi
	uint64_t calls, errors;        // of those that began in the window
	uint64_t unfinished;           // calls without a result
	uint64_t total_ns;             // inside the window
	struct distribution durations; // whole ones
};

// All zeroes is the empty profile.
struct syscall_profile {
	VECTOR(struct syscall_tally) tallies;
	struct map tally_of_number;
};

// Reads the stream to its end. The tallies come in order of name.
void profile_syscalls(struct syscall_profile *profile, struct event_stream *stream);

// For a caller that reads the stream itself. The tallies come in no order.
void syscall_profile_add(struct syscall_profile *profile, const struct event *events, size_t count);

void syscall_profile_deinit(struct syscall_profile *profile);
