// Takes a probe out of a running process: first the patches, and then, once no thread is inside it,
// its memory. It needs only what the process holds, so it serves a killed recorder's probe too.
#pragma once

#include "sources/functions/state.h"

struct probe_place {
	uint64_t home, cookie;
	pid_t recorder; // or 0 if that has ended
	bool is_old;    // it was found in the process, and is not this recording's
};

typedef VECTOR(struct probe_place) probe_list;

void find_probes(const struct process_memory *memory, const struct mappings *mappings,
		 probe_list *probes);

// The probe's recorder must have stopped. An error says that some code is still patched; memory
// that must stay gets a notice.
struct error *remove_probe(struct function_source *source, pid_t pid, struct probe_place probe);
