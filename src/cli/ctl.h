#pragma once

#include "base/error.h"

// `*verb` becomes an enum control_verb. The error lists the actions.
struct error *ctl_find_action(const char *name, size_t *verb);
