// Lists a file's edits inside the process, after its stubs, so that any later weft can take them
// out with neither the plan nor the file.
#pragma once

#include "base/cursor.h"
#include "patch/plan.h"
#include "sources/functions/rewrite.h"

uint64_t undo_log_size(const struct patch_plan *plan);

// `base` is where the file is loaded.
void undo_log_put(struct buffer *log, const struct patch_image *image, uint64_t base);

// Adds the changes that restore the code. They point into the log.
struct error *undo_log_read(struct cursor log, uint64_t base, struct rewrite *rewrite);
