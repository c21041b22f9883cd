// Learns whether the gate may use the restartable sequences that glibc registers. The probe never
// registers its own, which would stop the program from doing so.
#pragma once

#include "probe/inside.h"

#pragma GCC visibility push(hidden)

// Takes the arguments of an rseq system call. False if it ends our use of them.
bool sequence_note_call(uint64_t area, uint32_t flags, uint32_t signature);

// A new thread looks registered before it is, so its creator must find out whether it will be.
void sequence_before_clone(void);

// The calling thread's rseq_cs field, from its thread pointer; or 0.
uint64_t sequence_field(void);

#pragma GCC visibility pop
