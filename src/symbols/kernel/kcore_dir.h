// Saves what it takes to name and decode a kernel's code later, as `perf record --kcore` does.
#pragma once

#include "base/error.h"

// Makes the folder `path` from `source`, which is /proc or another kcore_dir. It holds `kallsyms`,
// `modules`, and a `kcore` of the text alone. The files have mode 0600 and belong to the user who
// ran sudo. The folder appears whole or not at all, and never replaces anything.
struct error *kcore_dir_save(const char *source, const char *path);
