// sandbox MODE [CMD...]: forbids itself system calls, on pain of death, and then makes calls.
//   strict   SECCOMP_MODE_STRICT, which also forbids reading the TSC
//   prctl    a filter that allows only write and exit
//   inline   the same, installed by an instruction in this file
//   threads  the same for every thread at once, while they are making calls
//   exec     a filter against memfd_create and futex, and then runs CMD
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../cases/case.h"

enum {
	CALLS = 500000,
	THREADS = 3
};

static _Atomic long calls;
static _Atomic int started, finished;

TRACED void work(void)
{
	calls++;
}

static void work_on(void)
{
	for (int i = 0; i < CALLS; i++)
		work();
}

static void *worker(void *unused)
{
	started++;
	work_on();
	finished++;
	syscall(SYS_exit, 0);
	return unused;
}

static struct sock_fprog *filter(unsigned a, unsigned b, unsigned c, unsigned on_match,
				 unsigned otherwise)
{
	static struct sock_filter code[6];
	static struct sock_fprog program = { 6, code };

	code[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0);
	code[1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, a, 3, 0);
	code[2] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, b, 2, 0);
	code[3] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, c, 1, 0);
	code[4] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, otherwise);
	code[5] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, on_match);
	return &program;
}

static long install_inline(const struct sock_fprog *program)
{
	long result = SYS_seccomp;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(program)
			 : "rcx", "r11", "memory");
	return result;
}

static long install_for_threads(const struct sock_fprog *program)
{
	pthread_t thread;

	for (int i = 0; i < THREADS; i++)
		pthread_create(&thread, NULL, worker, NULL);
	while (started < THREADS)
		continue;
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, program);
}

static long install(const char *mode)
{
	const struct sock_fprog *program = filter(SYS_write, SYS_exit, SYS_exit_group,
						  SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);

	if (strcmp(mode, "strict") == 0)
		return prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
	if (strcmp(mode, "inline") == 0)
		return install_inline(program);
	if (strcmp(mode, "threads") == 0)
		return install_for_threads(program);
	if (strcmp(mode, "exec") == 0)
		program = filter(SYS_memfd_create, SYS_futex, SYS_gettid, SECCOMP_RET_KILL_PROCESS,
				 SECCOMP_RET_ALLOW);
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program);
}

int main(int argc, char **argv)
{
	if (argc < 2 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || install(argv[1]))
		return 2;
	if (argc > 2)
		return execv(argv[2], argv + 2);
	work_on();
	while (finished < started)
		continue;
	return (int)syscall(SYS_exit, write(STDOUT_FILENO, "ok\n", 3) != 3);
}
