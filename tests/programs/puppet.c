// Obeys one command a line, and answers each with the id of the process that now takes commands.
//   work         calls work() 100 times
//   fork         the child takes over, until "exit"
//   vfork        a child that shares the memory calls work() 100 times
//   spawn        the same in a new copy of this program, started by posix_spawn
//   exec         starts this program again; "exec PATH" tries one that is not there
//   load PATH    loads a library; "plugin" calls its function, and "unload" closes it
//   threads      from now on, threads start, work and end all the time; "children" likewise
//   thread       starts a thread that only waits, and answers with its id
//   leave        another thread takes over, and the main one ends
//   seccomp      installs a filter that kills for memfd_create and for any executable mapping
//   exit         exits with 3
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cases/case.h"

enum {
	CALLS = 100,
	EXIT_STATUS = 3,
};

static char *program;
static void *library;

static void require(int good, const char *what)
{
	if (!good) {
		dprintf(STDOUT_FILENO, "FAIL: %s\n", what);
		_exit(1);
	}
}

TRACED void work(volatile int *calls)
{
	++*calls;
}

TRACED void *work_on(void *unused)
{
	volatile int calls = 0;

	for (int i = 0; i < CALLS; i++)
		work(&calls);
	require(calls == CALLS, "the count of calls");
	return unused;
}

static void await(pid_t child, int wanted)
{
	int status;

	require(waitpid(child, &status, 0) == child, "waitpid");
	require(WIFEXITED(status) && WEXITSTATUS(status) == wanted, "a child's status");
}

static pthread_t start(void *(*body)(void *))
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, body, NULL), "pthread_create");
	return thread;
}

static void work_in_child(pid_t child)
{
	if (!child) {
		work_on(NULL);
		_exit(0);
	}
	await(child, 0);
}

static void work_after_vfork(void)
{
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

	if (!child) {
		work_on(NULL); // NOLINT(clang-analyzer-unix.Vfork)
		_exit(0);
	}
	await(child, 0);
}

static void spawn(void)
{
	char *arguments[] = { program, program, NULL };
	pid_t child;

	require(!posix_spawn(&child, program, NULL, NULL, arguments, environ), "posix_spawn");
	await(child, 0);
}

static void *start_threads(void *unused)
{
	for (;;) {
		pthread_t first = start(work_on), second = start(work_on);

		pthread_join(first, NULL);
		pthread_join(second, NULL);
	}
	return unused;
}

static void *start_children(void *unused)
{
	for (;;) {
		work_in_child(fork());
		work_after_vfork();
		spawn();
	}
	return unused;
}

static void answer(long id)
{
	dprintf(STDOUT_FILENO, "%ld\n", id);
}

static void *only_wait(void *unused)
{
	answer(syscall(SYS_gettid));
	pause();
	return unused;
}

// musl has no headers for it.
static void install_filter(void)
{
	enum {
		LOAD = 0x20,
		IF_EQUAL = 0x15,
		IF_ANY_BIT = 0x45,
		RETURN = 0x06,
		THIRD_ARGUMENT = 32,
		MODE_FILTER = 2,
	};
	const struct {
		uint16_t code;
		uint8_t if_true, if_false;
		uint32_t operand;
	} code[] = {
		{ LOAD },
		{ IF_EQUAL, 3, 0, SYS_memfd_create },
		{ IF_EQUAL, 0, 3, SYS_mmap },
		{ LOAD, 0, 0, THIRD_ARGUMENT },
		{ IF_ANY_BIT, 0, 1, PROT_EXEC },
		{ RETURN, 0, 0, 0x80000000 }, // kill
		{ RETURN, 0, 0, 0x7fff0000 }, // allow
	};
	const struct {
		unsigned short length;
		const void *code;
	} filter = { sizeof(code) / sizeof(code[0]), code };

	require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
			!prctl(PR_SET_SECCOMP, MODE_FILTER, &filter),
		"seccomp");
}

static void hand_over_to_child(void)
{
	pid_t child = fork();

	if (child)
		await(child, EXIT_STATUS);
}

TRACED void obey(const char *command)
{
	if (strcmp(command, "work") == 0)
		work_on(NULL);
	else if (strcmp(command, "fork") == 0)
		hand_over_to_child();
	else if (strcmp(command, "vfork") == 0)
		work_after_vfork();
	else if (strcmp(command, "spawn") == 0)
		spawn();
	else if (strcmp(command, "exec") == 0)
		require(!execl(program, program, NULL), command);
	else if (strncmp(command, "exec ", 5) == 0)
		execl(command + 5, command + 5, NULL);
#ifndef STATIC
	else if (strncmp(command, "load ", 5) == 0)
		require(!!(library = dlopen(command + 5, RTLD_NOW)), command);
	else if (strcmp(command, "plugin") == 0)
		((void (*)(void))dlsym(library, "plugin"))();
	else if (strcmp(command, "unload") == 0)
		dlclose(library);
#endif
	else if (strcmp(command, "threads") == 0)
		start(start_threads);
	else if (strcmp(command, "children") == 0)
		start(start_children);
	else if (strcmp(command, "seccomp") == 0)
		install_filter();
	else
		exit(EXIT_STATUS);
}

// It reads no further than the line, since a child or a new program may read the next.
static int read_line(char *line, size_t size)
{
	for (size_t length = 0; length < size; length++) {
		ssize_t got = read(STDIN_FILENO, line + length, 1);

		require(got >= 0, "read");
		if (!got || line[length] == '\n') {
			line[length] = '\0';
			return (int)got;
		}
	}
	return 0;
}

TRACED void *serve(void *unused)
{
	char line[4096];

	answer(getpid());
	while (read_line(line, sizeof(line))) {
		if (strcmp(line, "leave") == 0) {
			start(serve);
			pthread_exit(NULL);
		} else if (strcmp(line, "thread") == 0) {
			start(only_wait);
		} else {
			obey(line);
			answer(getpid());
		}
	}
	_exit(0);
	return unused;
}

int main(int argc, char **argv)
{
	program = argv[0];
	return (argc > 1 ? work_on(NULL) : serve(NULL)) != NULL;
}
