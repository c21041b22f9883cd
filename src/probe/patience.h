// How long a thread waits for the recorder. A probe that drops events does not wait for one that
// is stopped or blocked either: the first thread gives up after a moment, and the others at once.
#pragma once

#include "probe/inside.h"

#pragma GCC visibility push(hidden)

struct patience {
	uint64_t start_ticks;
	uint32_t spins, sleeps;
};

bool recorder_is_held_up(void);

struct patience patience_begin(void);

// Wakes the recorder, and returns when `*word` may have changed, or after a while.
void patience_pause(struct patience *patience, const uint32_t *word, uint32_t seen);

bool patience_is_over(const struct patience *patience);

#pragma GCC visibility pop
