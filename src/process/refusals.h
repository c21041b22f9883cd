// Says why the kernel will not let weft into a process.
#pragma once

#include <sys/types.h>

#include "base/error.h"

// Takes over the failure of ptrace, or of opening the thread's memory. The result's `errnum` is
// EBUSY if another tracer or Yama is in the way, and EPERM if weft simply lacks the right.
struct error *explain_ptrace_refusal(struct error *failure, pid_t tid);

// For a thread that already has this tracer. Its `errnum` is EBUSY.
struct error *explain_tracer(pid_t tracer);
