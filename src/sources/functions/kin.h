// Which processes a recording may act on. Ids come from memory that the programs can write, so none
// is believed by itself.
#pragma once

#include "sources/functions/state.h"

// Whether the task descends from weft, or from the process that weft attached to. An orphan of that
// process counts by its user, so this must go with `image_is_in`.
bool task_is_kin(const struct function_source *source, pid_t tid);

// Whether the image's probe is in that memory.
bool image_is_in(const struct image *image, const struct process_memory *memory);

// Appends every thread that may be traced, and more.
void list_kin(const struct function_source *source, pid_list *tids);

typedef struct error *process_visitor(struct function_source *source, struct image *image,
				      pid_t pid, const struct process_memory *memory);

// Visits each process that has one of the recording's probes, those that are forked meanwhile too.
// It goes on after an error, and returns the first. `failed`, unless NULL, gets that one's process.
struct error *visit_traced_processes(struct function_source *source, process_visitor *visit,
				     pid_t *failed);
