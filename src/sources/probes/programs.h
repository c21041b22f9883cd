// Loads the probes' BPF programs, which go by the kernel source's marks.
#pragma once

#include "sources/kernel/programs.h"
#include "sources/probes/choice.h"
#include "sources/probes/records.h"

struct probe_programs {
	struct bpf_object *object;
	struct probe_settings *settings; // mapped from the kernel; one for each probe, and all off
	size_t settings_size;
	struct probe_ring *ring; // mapped too
	VECTOR(struct bpf_link *) finders;
};

struct error *probe_programs_init(struct probe_programs *programs, const struct programs *own,
				  const struct probe_choice *choice);
void probe_programs_deinit(struct probe_programs *programs);

// For the two kinds of kprobe.
struct bpf_program *probe_program(const struct probe_programs *programs, enum mechanism mechanism,
				  bool is_return);

// Loads an fentry or fexit program for probe `number`, which the caller closes.
struct error *probe_programs_clone(const struct probe_programs *programs,
				   const struct kernel_probe *probe, uint32_t number,
				   bool is_return, int *fd);
