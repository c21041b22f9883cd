// Has the fake SPE driver fire records, which tests tell apart by their latencies. It prints what
// only it can know, as NAME=NUMBER.
//
//   firer stranger   fires for other programs, while being no part of them
//   firer known      fires one of each kind
//   firer gated      does the same, once a byte comes through GATE
//   firer losses     overruns the recorder, which is its parent, and switches sampling off and on
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#include "request.h"

// Named pipes.
#define REQUESTS "/run/spe-requests"
#define REPLIES "/run/spe-replies"
#define GATE "/run/spe-gate"

#define OWN_CONTEXT 0 // stands for that of whoever fires
#define NO_CONTEXT (~0ULL)
#define NOBODYS_CONTEXT 5000000 // above any pid_max

enum {
	L1_ACCESS = 1,
	L1_MISS = 2,
	LLC_ACCESS = 4,
	LLC_MISS = 8,
	TLB_ACCESS = 16,
	TLB_MISS = 32,
	MISPREDICTED = 64,
	REMOTE = 128,
	LOAD = 1,
	STORE = 2,
	FLOOD = 60000, // more than weft's ring holds
};

struct {
	long first, second;
} table;

static pthread_barrier_t meeting;
static __u64 worker_context;

static void check(int is_right, const char *what)
{
	if (is_right)
		return;
	perror(what);
	exit(1);
}

static void transfer(const char *path, int flags, void *bytes, size_t size)
{
	int fd = open(path, flags);

	check(fd >= 0, path);
	check((flags == O_RDONLY ? read(fd, bytes, size) : write(fd, bytes, size)) == (ssize_t)size,
	      path);
	close(fd);
}

static void tell(const char *name, uint64_t number)
{
	dprintf(STDOUT_FILENO, "%s=%lu\n", name, number);
}

static void tell_time(const char *name)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	tell(name, now.tv_sec * 1000000000UL + now.tv_nsec);
}

static __u64 own_context(void)
{
	__u64 context;

	transfer("/proc/" REQUEST_FILE, O_RDONLY, &context, sizeof(context));
	return context;
}

static void fire(struct fire_request request)
{
	request.times = request.times ?: 1;
	if (request.context == OWN_CONTEXT)
		request.context = own_context();
	transfer("/proc/" REQUEST_FILE, O_WRONLY, &request, sizeof(request));
}

#define FIRE(...) fire((struct fire_request){ __VA_ARGS__ })

// Returns the stranger's context id.
static __u64 ask_stranger(struct fire_request request)
{
	__u64 context;

	transfer(REQUESTS, O_WRONLY, &request, sizeof(request));
	transfer(REPLIES, O_RDONLY, &context, sizeof(context));
	return context;
}

#define FIRE_IN_STRANGER(...) ask_stranger((struct fire_request){ __VA_ARGS__ })

// It holds both pipes open, so that they never end.
static void serve(void)
{
	int requests = open(REQUESTS, O_RDWR), replies = open(REPLIES, O_RDWR);
	__u64 context = own_context();
	struct fire_request request;

	while (read(requests, &request, sizeof(request)) == sizeof(request)) {
		fire(request);
		check(write(replies, &context, sizeof(context)) > 0, REPLIES);
	}
}

static void run_on(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	check(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "sched_setaffinity");
}

__attribute__((noinline)) void fire_fields(void)
{
	const __u64 pc = (uintptr_t)fire_fields + 4;

	tell("pc", pc);
	tell("table", (uintptr_t)&table);
	run_on(1);
	FIRE(L1_ACCESS | L1_MISS | LLC_ACCESS | LLC_MISS | TLB_ACCESS | TLB_MISS, LOAD, 201,
	     .pc = pc, .address = (uintptr_t)&table.second, .physical = 0x123456789a8,
	     .source = 14);
	FIRE(L1_ACCESS | LLC_ACCESS | TLB_ACCESS, STORE, 202, .pc = pc,
	     .address = (uintptr_t)&table.first, .physical = 0x123456789a0);
	run_on(0);
	FIRE(REMOTE, LOAD, 203, .source = 0x1234);
	FIRE(MISPREDICTED, 0, 204, .pc = pc, .target = pc + 8);
}

static void fire_times(void)
{
	tell_time("before_stamp");
	__u64 stamp = __rdtsc();

	tell_time("after_stamp");
	usleep(100 * 1000);
	tell_time("before_hits");
	FIRE(0, LOAD, 211, .timestamp = stamp);
	FIRE(0, LOAD, 212, .timestamp = 0);
	FIRE(0, LOAD, 213, .timestamp = 1);
	FIRE(0, LOAD, 214, .timestamp = stamp * 2);
	tell_time("after_hits");
}

static void *work(void *unused)
{
	tell("worker", gettid());
	worker_context = own_context();
	pthread_barrier_wait(&meeting);
	pthread_barrier_wait(&meeting);
	FIRE(0, LOAD, 222);
	return NULL;
}

static void *execute(void *program)
{
	execl(program, program, "executed", NULL);
	abort();
}

static void fire_in_child(char *program)
{
	pid_t child = fork();
	pthread_t thread;

	if (!child) {
		FIRE(0, LOAD, 223);
		pthread_create(&thread, NULL, execute, program);
		pause();
	}
	tell("child", child);
	waitpid(child, NULL, 0);
}

static void fire_known(char *program, int is_gated)
{
	pthread_t worker;
	char byte;

	tell("main", getpid());
	pthread_barrier_init(&meeting, NULL, 2);
	pthread_create(&worker, NULL, work, NULL);
	pthread_barrier_wait(&meeting);
	if (is_gated)
		transfer(GATE, O_RDONLY, &byte, sizeof(byte));
	fire_fields();
	fire_times();
	FIRE(0, LOAD, 221, .context = worker_context);
	pthread_barrier_wait(&meeting);
	pthread_join(worker, NULL);
	fire_in_child(program);
	FIRE(0, LOAD, 225, .context = NO_CONTEXT);
	FIRE_IN_STRANGER(0, LOAD, 226, .context = own_context());
	FIRE_IN_STRANGER(0, LOAD, 301, .context = NO_CONTEXT);
	FIRE(0, LOAD, 303, .context = FIRE_IN_STRANGER(0, LOAD, 302));
	FIRE(0, LOAD, 304, .context = NOBODYS_CONTEXT);
}

static void steer(const char *verb)
{
	char recorder[16];
	int status;

	snprintf(recorder, sizeof(recorder), "%d", getppid());
	if (!fork()) {
		const char *weft = getenv("WEFT");

		assert(weft);
		execl(weft, weft, "ctl", recorder, verb, NULL);
		abort();
	}
	check(wait(&status) > 0 && !status, verb);
}

// The recorder goes round at least once while it answers.
static void fire_losses(void)
{
	kill(getppid(), SIGSTOP);
	FIRE_IN_STRANGER(0, LOAD, 301, FLOOD);
	FIRE(0, LOAD, 231, FLOOD);
	kill(getppid(), SIGCONT);
	steer("disable");
	FIRE(0, LOAD, 232);
	steer("enable");
	transfer("/proc/sys/kernel/mem_sampling_enable", O_WRONLY, "0", 1);
	steer("status");
	steer("status");
	transfer("/proc/sys/kernel/mem_sampling_enable", O_WRONLY, "1", 1);
	FIRE(0, 0, 233, 3);
	FIRE(0, LOAD, 230);
	FIRE(0, LOAD, 234);
}

int main(int count, char **words)
{
	assert(count > 1);
	if (strcmp(words[1], "stranger") == 0)
		serve();
	else if (strcmp(words[1], "losses") == 0)
		fire_losses();
	else if (strcmp(words[1], "executed") == 0)
		FIRE(0, LOAD, 224);
	else
		fire_known(words[0], strcmp(words[1], "gated") == 0);
	return 0;
}
