// The build ids of the running kernel and of its modules.
#pragma once

#include "base/error.h"

#define KERNEL_LIVE_SYSFS "/sys"

// `module` is a loaded module's name, or KERNEL_OWN_MODULE. `*build_id` is hex, which the caller
// frees, or NULL if the notes are absent or hold no id.
struct error *kernel_build_id_read(const char *sysfs, const char *module, char **build_id);
