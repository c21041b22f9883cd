// Where a function goes when it ends by a jump.
#pragma once

#include "patch/x86_64/resolvers.h"

// Adds the file's functions to whose entries it jumps. Returns whether it may also jump elsewhere,
// as through the PLT or a pointer.
bool find_tail_targets(function_list *found, struct code *scratch,
		       const struct function_table *functions, const struct function *function);
