// The recorder's own signals. Call this after starting the command, which must not inherit it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

void signals_catch(void);

// Changes with each signal, so that a sleep on it cannot miss one.
const uint32_t *signals_doorbell(void);

// The signal that asked the recording to end, or 0.
int signals_stop_request(void);

// Whether a child may have changed state since the last call.
bool signals_take_child_news(void);
