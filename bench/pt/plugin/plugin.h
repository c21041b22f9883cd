// The two ways to run under QEMU.
#pragma once

#include <stdint.h>

// One process under qemu-x86_64, as `perf record -e intel_pt//u` sees it.
void trace_process(uint64_t plugin);

// All that the one CPU of qemu-system-x86_64 runs between the markers of markers.h.
void trace_machine(uint64_t plugin);
