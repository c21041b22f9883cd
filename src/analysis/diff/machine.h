// How much of a row's change the machine can account for. The other rows are its witnesses.
#pragma once

#include "analysis/diff/court.h"

#define MACHINE_RATIO 0.69 // a core that is shared can run at half its speed

double machine_noise(const struct court *court, size_t row, enum measure measure);

// Code that waits for memory varies from call to call, and as much from run to run, whatever the
// other rows do.
double memory_noise(const struct court *court, size_t row);
