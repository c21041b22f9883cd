// Draws one stream of calls from the sketches of its chunks.
#pragma once

#include "view/timeline/painting.h"

// A chunk without a sketch is bridged by the opening stacks around it.
void paint_calls(struct painting *painting, const struct chunk_run *run, struct call_rows *rows);
