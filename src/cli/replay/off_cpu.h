// The words of `weft replay` for the time that a thread spent off the CPU.
#pragma once

#include "analysis/selection.h"
#include "cli/screen.h"

// As in "blocked 1.200 ms, woken by worker/101; waited 5.000 us for a CPU".
void replay_print_off_cpu(const struct screen *screen, const struct trace *trace,
			  const struct off_cpu *sum);
