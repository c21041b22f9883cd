#pragma once

#include <pthread.h>
#include <stdbool.h>

// How many CPUs this thread may run on.
unsigned usable_cpus(void);

// Starts a thread that takes no signal. False if it cannot, and then the caller does the work.
bool worker_start(pthread_t *thread, void *(*run)(void *), void *context);
