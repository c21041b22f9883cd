// Writes an event and its values as one record, so that no signal handler comes between them.
#pragma once

#include "probe/inside.h"

#pragma GCC visibility push(hidden)

void capture_values(const struct saved_registers *registers);

#pragma GCC visibility pop
