// Puts the probe into a program that is already running, and takes it out again.
//
// All that is slow happens while the program runs. It is paused twice: to map the probe, and to
// write the patches.
#pragma once

#include "sources/functions/state.h"

// See `function_source_check_attachable`.
struct error *check_attachable(pid_t pid, bool may_suspend_seccomp);

struct error *attach_to_process(struct function_source *source, pid_t pid);

// Restores every traced process that still runs. The source has stopped.
void detach_from_all(struct function_source *source);
