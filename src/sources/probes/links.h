// Attaches probes. An entry and its return go in together or not at all, and come out together.
// Only descriptors keep them, so nothing stays in the kernel however weft ends.
#pragma once

#include "sources/probes/programs.h"

// Each array has the entry's, and then the return's.
struct probe_links {
	int programs[2], trampolines[2]; // for fentry, or -1
	struct bpf_link *kprobes[2];
	bool is_attached;
};

struct link_set {
	const struct probe_programs *programs;
	struct probe_choice *choice;
	struct probe_links *links; // one for each probe
	struct bpf_link *multi[2]; // for all probes of that mechanism
	VECTOR(char *) refusals;   // to which probes point
};

// Tries each probe's mechanisms, and leaves in it the one that worked. A probe for which none does
// gets a refusal, or if it was named, is an error. So is having no probe at all.
struct error *link_set_init(struct link_set *set, const struct probe_programs *programs,
			    struct probe_choice *choice, bool (*is_cancelled)(void));
void link_set_deinit(struct link_set *set);

// Attaches the probes that are `wanted`, and releases the others. Those of kprobe-multi stay while
// any of them is wanted.
struct error *link_set_update(struct link_set *set, const bool *wanted);

// How often the kernel has skipped a program, as another was running on the same CPU.
uint64_t link_set_recursion_misses(const struct link_set *set);
