// Reaches known functions of the kernel. It does the deeds that its arguments name, such as
// `write=1000`. With none it reads them from its input, and answers each with its pid.
#include <dlfcn.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../cases/case.h"

enum {
	SLEEPERS_MAX = 256
};

static int sink, full, bed[2];
static atomic_int sleeper_tids[SLEEPERS_MAX];

static void require(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(1);
	}
}

TRACED void put(void)
{
	require(write(sink, "abc", 3) == 3, "write");
}

TRACED void overfill(void)
{
	require(write(full, "abcde", 5) < 0, "write");
}

TRACED void ask_ids(void)
{
	require(getpgid(0) >= 0 && getsid(0) >= 0, "getsid");
}

TRACED void name_file_system(void)
{
	require(syscall(SYS_fsopen, "tmpfs", 0) >= 0, "fsopen");
}

TRACED void read_devices(void)
{
	char text[4096];

	require(read(open("/proc/net/dev", O_RDONLY), text, sizeof(text)) > 0, "/proc/net/dev");
}

// Loopback delivers in a softirq, on the sender's stack.
TRACED void send_packet(void)
{
	struct sockaddr_in self = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *address = (struct sockaddr *)&self;
	socklen_t size = sizeof(self);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	char byte = 0;

	require(!bind(fd, address, size) && !getsockname(fd, address, &size), "bind");
	require(sendto(fd, &byte, 1, 0, address, size) == 1 && recv(fd, &byte, 1, 0) == 1, "send");
	close(fd);
}

TRACED void nap(long ms)
{
	require(!usleep((useconds_t)ms * 1000), "usleep");
}

TRACED void spin(long ms)
{
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
		for (volatile int i = 0; i < 10000; i++)
			;
}

static void *sleep_in_pipe(void *tid)
{
	char byte;

	atomic_store((atomic_int *)tid, (int)syscall(SYS_gettid));
	require(read(bed[0], &byte, 1) == 0, "read");
	return NULL;
}

// The file starts with the number of the call in which the thread is blocked.
static int is_asleep_in_read(int tid)
{
	char path[64], text[2] = "";

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", tid);
	int fd = open(path, O_RDONLY);
	int is_asleep = fd >= 0 && read(fd, text, 2) == 2 && !memcmp(text, "0 ", 2);

	close(fd);
	return is_asleep;
}

TRACED void sleep_together(long count)
{
	pthread_t threads[SLEEPERS_MAX];

	require(count <= SLEEPERS_MAX && !pipe(bed), "pipe");
	for (long i = 0; i < count; i++)
		require(!pthread_create(&threads[i], NULL, sleep_in_pipe, &sleeper_tids[i]),
			"thread");
	for (long i = 0; i < count; i++)
		while (!is_asleep_in_read(atomic_load(&sleeper_tids[i])))
			usleep(1000);
	close(bed[1]);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

TRACED int measure(const char *text)
{
	return *text;
}

static void *measure_often(void *text)
{
	for (int i = 0; i < 1000; i++)
		measure(text);
	return NULL;
}

// A new thread, a string, a library, a fork and an exec each make weft's probe call the kernel.
TRACED void keep_weft_busy(void)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, measure_often, "x"), "thread");
	pthread_join(thread, NULL);
	require(dlopen("libm.so.6", RTLD_NOW) != NULL, "dlopen");
	if (!fork())
		_exit(execl("./probed", "probed", "write=1", NULL));
	wait(NULL);
}

static void perform(const char *words)
{
	static const struct {
		const char *name;
		void (*repeated)(void);
		void (*sized)(long);
	} deeds[] = {
		{ "write=", put },
		{ "overfill=", overfill },
		{ "ids=", ask_ids },
		{ "fsopen=", name_file_system },
		{ "devices=", read_devices },
		{ "packet=", send_packet },
		{ "busy=", keep_weft_busy },
		{ "nap=", NULL, nap },
		{ "spin=", NULL, spin },
		{ "sleepers=", NULL, sleep_together },
	};

	for (size_t i = 0; i < sizeof(deeds) / sizeof(*deeds); i++) {
		if (strncmp(words, deeds[i].name, strlen(deeds[i].name)) != 0)
			continue;
		long number = strtol(words + strlen(deeds[i].name), NULL, 10);

		if (deeds[i].sized)
			deeds[i].sized(number);
		while (deeds[i].repeated && number--)
			deeds[i].repeated();
		return;
	}
	require(0, words);
}

int main(int argc, char **argv)
{
	char line[32];

	sink = open("/dev/null", O_WRONLY);
	full = open("/dev/full", O_WRONLY);
	for (int i = 1; i < argc; i++)
		perform(argv[i]);
	while (argc == 1 && fgets(line, sizeof(line), stdin)) {
		perform(line);
		dprintf(STDOUT_FILENO, "%d\n", getpid());
	}
	return 0;
}
