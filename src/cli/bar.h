// The bars of a histogram.
#pragma once

#include "cli/screen.h"

// `share` is of the longest bar. Even one among millions leaves a mark.
void bar_print(const struct screen *screen, enum style style, double share);
