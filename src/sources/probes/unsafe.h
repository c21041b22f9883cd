// The kernel functions that need care, known by their names.
#pragma once

#include <stdbool.h>

// Why weft never probes it, or NULL.
const char *unsafe_function_reason(const char *name);

// Whether a thread can end inside it.
bool function_may_never_return(const char *name);
