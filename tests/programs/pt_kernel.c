// Calls into a module, the vDSO and the scheduler. It needs /dev/uinput, and prints "ok".
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WHOLE __attribute__((noinline))

enum {
	OPENINGS = 7,
	ROUNDS = 5,
	NAPS = 3,
	TICKS = 2
};

static int failures;

WHOLE void use_module(void)
{
	failures += close(open("/dev/uinput", O_RDWR)) != 0;
}

WHOLE void send_byte(int fd)
{
	failures += write(fd, "x", 1) != 1;
}

WHOLE void receive_byte(int fd)
{
	char byte;

	failures += read(fd, &byte, 1) != 1;
}

WHOLE void nap(void)
{
	struct timespec time;

	failures += clock_gettime(CLOCK_MONOTONIC_COARSE, &time) != 0;
	failures += usleep(1000) != 0;
}

// Until the timer has interrupted it.
WHOLE void spin(void)
{
	struct timespec start, now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &start);
	do {
		for (volatile int i = 0; i < 1000; i++)
			;
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	} while (now.tv_nsec == start.tv_nsec);
}

int main(void)
{
	int there[2], back[2], status = -1;

	if (pipe(there) || pipe(back))
		return 1;
	pid_t child = fork();

	for (int round = 0; round < ROUNDS; round++) {
		if (child)
			send_byte(there[1]);
		receive_byte(child ? back[0] : there[0]);
		if (!child)
			send_byte(back[1]);
	}
	if (!child)
		_exit(failures);
	waitpid(child, &status, 0);
	for (int i = 0; i < OPENINGS; i++)
		use_module();
	for (int i = 0; i < NAPS; i++)
		nap();
	for (int i = 0; i < TICKS; i++)
		spin();
	puts(failures || status ? "failed" : "ok");
	return 0;
}
