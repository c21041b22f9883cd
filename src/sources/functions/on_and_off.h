// Decides which functions are on, for the user and for the budget, and has the code follow.
#pragma once

#include "sources/functions/state.h"

// Follows a round of reading: enforces the budget, and tries again what could not be done before.
void tend_switches(struct function_source *source);
