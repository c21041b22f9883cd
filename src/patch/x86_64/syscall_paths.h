// Leads every path into a `syscall` through a stub, and leaves the instruction where it is.
#pragma once

#include "patch/sites.h"
#include "patch/x86_64/code.h"

// Adds sites for all of the paths, or for none and fails. Unless `all_targets_known`, a site
// overwrites a single instruction, which is safe wherever jumps may land.
bool divert_paths_to_syscall(struct site_list *sites, const struct code *code, uint32_t index,
			     bool all_targets_known);
