// Makes the code of running programs agree with which functions are on.
#pragma once

#include "sources/functions/hold.h"

// Follows a change to the functions' states, once the rings have been read up to it. Where a
// process cannot be paused just now, it leaves `wants_switching` set.
struct error *switch_all_processes(struct function_source *source);

// Adds an error to `failures` for each file that it must leave as it is.
struct error *switch_held_process(struct hold *hold, const struct image *image,
				  error_list *failures);
