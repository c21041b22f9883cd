// A shell watches weft, not the command. So when the command stops by itself, weft must stop too,
// or the terminal would never come back.
#pragma once

#include <sys/types.h>

// If `child` is stopped and we are the terminal's foreground job, returns once either is continued.
void stop_with_child(pid_t child);
