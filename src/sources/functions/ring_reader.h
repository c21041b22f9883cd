// Reads rings. The program can write to them, so each slot is copied once and then checked.
#pragma once

#include "sources/functions/state.h"

// Reads them all up to the clock's last update. What is newer waits for the next round, so that
// whatever another thread did before an event has been seen by the time that the event is read.
void read_rings(struct function_source *source);

// Updates the clock first.
void read_round(struct function_source *source);
