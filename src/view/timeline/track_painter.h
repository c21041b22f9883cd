// Draws all of a thread but its calls and stalls.
#pragma once

#include "view/timeline/painting.h"

// Comes after the calls, as drawing those may find chunks damaged. `texts` keeps labels alive.
void paint_tracks(struct painting *painting, uint32_t thread, struct text_set *texts);
