// blocked wait|timed CALL...: blocks in each call, the first of them in the main thread, and prints
// "CALL TID" for each. After a line of input, it prints "CALL ok", or what went wrong.
//   wait   each is made once, and a child process ends them all
//   timed  each is made again and again, and must last until its timeout
#define _GNU_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cases/case.h"

enum {
	CALL_LIMIT = 32,
	WAKE = SIGUSR1,
	CHILD_STATUS = 7,
};

static struct {
	_Atomic int is_released;
	pid_t signalled[CALL_LIMIT];
	pthread_mutex_t mutex;
	pthread_cond_t condition;
} * shared;

static bool is_timed;
static long timeout_ms = 3600000;
static int readable[2], bytes[2], sockets[2], listener, epoll;
static pid_t child;
static sigset_t no_signals, wake_only;
static __thread volatile sig_atomic_t was_woken;

static struct timespec timeout(void)
{
	return (struct timespec){ timeout_ms / 1000, timeout_ms % 1000 * 1000000 };
}

static struct timeval timeout_in_us(void)
{
	return (struct timeval){ timeout_ms / 1000, timeout_ms % 1000 * 1000 };
}

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool was_interrupted(long result)
{
	return result < 0 && errno == EINTR && was_woken;
}

static bool failed_with(long result, int number)
{
	return result < 0 && errno == number;
}

TRACED bool in_read(void)
{
	char byte;

	return read(bytes[0], &byte, 1) == 1 && byte == 'x';
}

TRACED bool in_nanosleep(void)
{
	struct timespec length = timeout(), left;
	int result = nanosleep(&length, &left);

	return is_timed ? !result : was_interrupted(result) && left.tv_sec > length.tv_sec / 2;
}

TRACED bool in_poll(void)
{
	return poll(&(struct pollfd){ readable[0], POLLIN }, 1, (int)timeout_ms) == !is_timed;
}

TRACED bool in_select(void)
{
	struct timeval length = timeout_in_us();
	fd_set set;

	FD_ZERO(&set);
	FD_SET(readable[0], &set);
	return select(readable[0] + 1, &set, NULL, NULL, &length) == !is_timed;
}

TRACED bool in_ppoll(void)
{
	struct timespec length = timeout();
	int result = ppoll(NULL, 0, &length, &no_signals);

	return is_timed ? !result : was_interrupted(result);
}

TRACED bool in_epoll_wait(void)
{
	return epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, (int)timeout_ms) == !is_timed;
}

TRACED bool in_epoll_pwait(void)
{
	int result = epoll_pwait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1, &no_signals);

	return was_interrupted(result);
}

TRACED bool in_futex(void)
{
	static int never_changes;
	struct timespec length = timeout();

	if (is_timed)
		return failed_with(syscall(SYS_futex, &never_changes, FUTEX_WAIT, 0, &length),
				   ETIMEDOUT);
	return !syscall(SYS_futex, &shared->is_released, FUTEX_WAIT, 0, NULL);
}

TRACED bool in_condition(void)
{
	pthread_mutex_lock(&shared->mutex);
	int result = pthread_cond_wait(&shared->condition, &shared->mutex);

	pthread_mutex_unlock(&shared->mutex);
	return !result;
}

TRACED bool in_sigsuspend(void)
{
	return was_interrupted(sigsuspend(&no_signals));
}

TRACED bool in_sigtimedwait(void)
{
	struct timespec length = timeout();
	int result = sigtimedwait(&wake_only, NULL, &length);

	return is_timed ? failed_with(result, EAGAIN) : result == WAKE;
}

TRACED bool in_accept(void)
{
	return accept(listener, NULL, NULL) >= 0;
}

TRACED bool in_recv(void)
{
	char byte;
	ssize_t result = recv(sockets[0], &byte, 1, 0);

	return is_timed ? failed_with(result, EAGAIN) : result == 1;
}

TRACED bool in_wait4(void)
{
	int status;

	return wait4(child, &status, 0, NULL) == child && WEXITSTATUS(status) == CHILD_STATUS;
}

TRACED bool in_pause(void)
{
	return was_interrupted(pause());
}

enum ending {
	BY_EVENT,
	BY_SIGNAL,
	BY_BLOCKED_SIGNAL, // which the call itself lets in, or takes
};

#define CALL(name, ending)                                                                         \
	{                                                                                          \
#name, in_##name, ending                                                           \
	}

static const struct call {
	const char *name;
	bool (*make)(void);
	enum ending ending;
} calls[] = {
	CALL(read, BY_EVENT),
	CALL(nanosleep, BY_SIGNAL),
	CALL(poll, BY_EVENT),
	CALL(select, BY_EVENT),
	CALL(ppoll, BY_BLOCKED_SIGNAL),
	CALL(epoll_wait, BY_EVENT),
	CALL(epoll_pwait, BY_BLOCKED_SIGNAL),
	CALL(futex, BY_EVENT),
	CALL(condition, BY_EVENT),
	CALL(sigsuspend, BY_BLOCKED_SIGNAL),
	CALL(sigtimedwait, BY_BLOCKED_SIGNAL),
	CALL(accept, BY_EVENT),
	CALL(recv, BY_EVENT),
	CALL(wait4, BY_EVENT),
	CALL(pause, BY_SIGNAL),
};

static const char *fault_of(const struct call *call)
{
	sigset_t before = no_signals, after = no_signals;
	// A socket's timeout is counted in ticks, of up to 10 ms.
	long least_ms = call->make == in_recv ? timeout_ms - 10 : timeout_ms;

	pthread_sigmask(SIG_BLOCK, NULL, &before);
	do {
		long start = now_ns();

		errno = 0;
		if (!call->make())
			return errno ? strerror(errno) : "gave a wrong result";
		if (is_timed ? now_ns() - start < least_ms * 1000000 : !shared->is_released)
			return "ended early";
	} while (is_timed && !shared->is_released);
	pthread_sigmask(SIG_BLOCK, NULL, &after);
	return memcmp(&before, &after, sizeof(before)) ? "changed the signal mask" : NULL;
}

static void *block(void *name)
{
	const struct call *call = calls;

	while (strcmp(call->name, name) != 0)
		call++;
	if (call->ending != BY_EVENT)
		shared->signalled[call - calls] = gettid();
	pthread_sigmask(SIG_SETMASK, call->ending == BY_SIGNAL ? &no_signals : &wake_only, NULL);
	dprintf(STDOUT_FILENO, "%s %d\n", call->name, gettid());
	const char *fault = fault_of(call);

	dprintf(STDOUT_FILENO, "%s %s\n", call->name, fault ? fault : "ok");
	return NULL;
}

static int release(pid_t parent)
{
	struct sockaddr_un address;
	socklen_t size = sizeof(address);
	char byte;

	if (read(STDIN_FILENO, &byte, 1) != 1)
		return 1;
	shared->is_released = 1;
	if (is_timed)
		return 0;
	syscall(SYS_futex, &shared->is_released, FUTEX_WAKE, 1);
	pthread_cond_signal(&shared->condition);
	for (int i = 0; i < CALL_LIMIT; i++)
		if (shared->signalled[i])
			tgkill(parent, shared->signalled[i], WAKE);
	getsockname(listener, (struct sockaddr *)&address, &size);
	if (connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, size) ||
	    write(readable[1], "x", 1) + write(bytes[1], "x", 1) + write(sockets[1], "x", 1) != 3)
		return 1;
	return CHILD_STATUS;
}

static void on_wake(int number)
{
	was_woken = 1;
}

static bool prepare(void)
{
	struct timeval length = timeout_in_us();
	pthread_condattr_t attributes;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	pthread_condattr_init(&attributes);
	pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_cond_init(&shared->condition, &attributes);
	sigaddset(&wake_only, WAKE);
	sigaction(WAKE, &(struct sigaction){ .sa_handler = on_wake }, NULL);
	epoll = epoll_create1(0);
	listener = socket(AF_UNIX, SOCK_STREAM, 0);
	// Given no name, the kernel picks a new one.
	return !pipe(readable) && !pipe(bytes) && !socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) &&
	       !setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &length, sizeof(length)) &&
	       !epoll_ctl(epoll, EPOLL_CTL_ADD, readable[0], &(struct epoll_event){ EPOLLIN }) &&
	       !bind(listener, &(struct sockaddr){ AF_UNIX }, sizeof(sa_family_t)) &&
	       !listen(listener, 1);
}

int main(int argc, char **argv)
{
	pthread_t threads[CALL_LIMIT];

	is_timed = strcmp(argv[1], "timed") == 0;
	if (is_timed)
		timeout_ms = 100;
	if (!prepare())
		return 2;
	child = fork();
	if (!child)
		return release(getppid());
	for (int i = 3; i < argc; i++)
		pthread_create(&threads[i], NULL, block, argv[i]);
	block(argv[2]);
	for (int i = 3; i < argc; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
