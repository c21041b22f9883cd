// Turns the captures in the kernel's records into those that a trace keeps.
#pragma once

#include "trace/syscall.h"

// Appends `raw`, with each descriptor's path put into words.
void import_captures(struct buffer *out, struct captures raw);

// Appends those of `earlier` whose slot `later` does not fill again.
void keep_captures(struct buffer *out, struct captures earlier, struct captures later);

// For arguments that were read from a script's interpreter: appends `raw` without the words that
// the kernel put in front. `known` may hold the script's path if `raw` does not.
void import_script_captures(struct buffer *out, struct captures raw, struct captures known);
