// Patches the libraries that were loaded while the recorder was held up. Their code may be running
// by now, so it takes a pause, as an attach does.
#pragma once

#include "sources/functions/state.h"

// Where a process cannot be paused just now, it leaves `wants_catching_up` set.
struct error *catch_up_with_libraries(struct function_source *source);
