// Puts the probe into a program that is already running, and takes it out again.
//
// All that is slow happens while the program runs. It is paused twice: to map the probe, and to
// write the patches.
#pragma once

#include "sources/functions/hold.h"
#include "sources/functions/injector.h"

// See `function_source_check_attachable`.
struct error *check_attachable(pid_t pid, bool may_suspend_seccomp);

struct error *attach_to_process(struct function_source *source, pid_t pid);

// Gives the injector a thread of the held process, unless seccomp might kill that for its calls.
struct error *take_worker(struct injector *injector, const struct hold *hold);

// Restores every traced process that still runs. The source has stopped.
void detach_from_all(struct function_source *source);
