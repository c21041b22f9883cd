// writes N [recorded]: makes N writes to /dev/null, twice, and prints what each round cost.
// If it is `recorded`, its parent is the recorder, which is stopped for the first round and whose
// CPU time is added to the second.
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "workload.h"

enum {
	SETTLING_US = 500000, // for the recorder to stop, or to catch up
};

static long cpu_ns(pid_t pid)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used))
		exit(1);
	return used.tv_sec * 1000000000L + used.tv_nsec;
}

static long cost_of_writes(int fd, long count)
{
	long start = cpu_ns(0);

	for (long i = 0; i < count; i++)
		if (write(fd, "x", 1) != 1)
			exit(1);
	return cpu_ns(0) - start;
}

static void signal_and_settle(pid_t recorder, int number)
{
	if (recorder)
		kill(recorder, number);
	usleep(SETTLING_US);
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 1, 20000);
	pid_t recorder = argc > 2 ? getppid() : 0;
	int fd = open("/dev/null", O_WRONLY);

	usleep(SETTLING_US);
	signal_and_settle(recorder, SIGSTOP);
	long own_ns = cost_of_writes(fd, count);

	signal_and_settle(recorder, SIGCONT);
	long recorder_start = recorder ? cpu_ns(recorder) : 0;
	long total_ns = cost_of_writes(fd, count);

	usleep(SETTLING_US);
	total_ns += recorder ? cpu_ns(recorder) - recorder_start : 0;
	printf("%ld %ld\n", own_ns, total_ns);
	return 0;
}
