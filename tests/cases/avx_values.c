// Passes and returns 256-bit vectors in registers, in a fresh thread and often
// enough to fill a trace buffer, so a tracer's slow paths run as well.
// Right answer: all four lanes, the upper two included, survive every call.
// flags: -mavx
// calls: add_lanes 50000
#include <pthread.h>

#include "case.h"

typedef double lanes __attribute__((vector_size(32)));
static volatile long calls, wrong;

TRACED lanes add_lanes(lanes a, lanes b)
{
	calls++;
	return a + b;
}

static void *worker(void *arg)
{
	for (int i = 0; i < 50000; i++) {
		lanes r = add_lanes((lanes){ i, i, i, i }, (lanes){ 1, 2, 3, 4 });

		for (int k = 0; k < 4; k++)
			wrong += r[k] != i + k + 1;
	}
	return arg;
}

int main(void)
{
	pthread_t t;

	pthread_create(&t, NULL, worker, NULL);
	pthread_join(t, NULL);
	return verdict(!wrong && calls == 50000);
}
