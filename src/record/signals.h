// The recorder's own signals. Catch them after starting the command, which must not inherit that.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct stop_request {
	int signal; // or 0
	bool typed; // Ctrl-C, as against a signal from another process
};

void signals_catch(void);

// From now on Ctrl-Z only asks, and `signals_suspend` obeys, by returning once weft is continued.
void signals_defer_suspension(void);
bool signals_want_suspension(void);
void signals_suspend(void);

// Lets a request to stop end weft on the spot.
void signals_release(void);

// Changes with each signal, so that a sleep on it cannot miss one.
const uint32_t *signals_doorbell(void);

// What has asked the recording to end since the last call. A traced program that signals its own
// process group does not mean us.
struct stop_request signals_take_stop_request(void);

// Whether there is such a request, which stays to be taken.
bool signals_want_stop(void);

// Whether a child may have changed state since the last call.
bool signals_take_child_news(void);
