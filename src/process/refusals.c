#include "process/refusals.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "process/proc.h"

enum {
	YAMA_FORBIDS_ALL = 3
};

static int yama_scope(void)
{
	CLEANUP(cleanup_fclose) FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
	int digit = file ? fgetc(file) : EOF;

	return digit >= '0' && digit <= '9' ? digit - '0' : 0;
}

static struct error *describe_tracer(pid_t tracer)
{
	char name[TASK_NAME_SIZE] = "?";

	task_name(tracer, name);
	if (strcmp(name, "weft") == 0)
		return error_remedy(
			error_new("another recorder, weft (pid %d), is changing its code", tracer),
			"stop that one first");
	return error_remedy(
		error_new("a debugger or tracer, %s (pid %d), is attached to it", name, tracer),
		"detach that first: a thread can have only one");
}

struct error *explain_tracer(pid_t tracer)
{
	struct error *error = describe_tracer(tracer);

	error->errnum = EBUSY;
	return error;
}

static struct error *explain_yama(int scope)
{
	struct error *error = error_new("Yama forbids it: kernel.yama.ptrace_scope is %d", scope);

	return error_remedy(error, scope == YAMA_FORBIDS_ALL
					   ? "only a reboot can lower that setting"
					   : "run weft with sudo, or let weft start the program");
}

// An undumpable process's files in /proc belong to root.
static bool is_own_and_dumpable(pid_t tid)
{
	AUTO_CLOSE int fd = proc_open(tid, "status", O_PATH);
	struct stat facts;

	return fd >= 0 && !fstat(fd, &facts) && facts.st_uid == geteuid();
}

struct error *explain_ptrace_refusal(struct error *failure, pid_t tid)
{
	CLEANUP(task_status_deinit) struct task_status status = { 0 };
	CLEANUP(task_status_deinit) struct task_status own = { 0 };
	struct error *error;

	if ((failure->errnum != EPERM && failure->errnum != EACCES) ||
	    !task_status_init(&status, tid) || !task_status_init(&own, getpid()))
		return failure;
	bool is_privileged = own.capabilities >> CAP_SYS_PTRACE & 1;
	int scope = yama_scope();

	if (status.tracer_pid) {
		error = explain_tracer(status.tracer_pid);
	} else if (scope == YAMA_FORBIDS_ALL ||
		   (scope && !is_privileged && is_own_and_dumpable(tid))) {
		error = explain_yama(scope);
	} else {
		failure->errnum = EPERM;
		if (is_privileged)
			return error_remedy(failure, "a security module, or a seccomp filter on "
						     "weft itself, forbids it");
		return error_remedy(
			failure, "%s; run weft with sudo, or in a container with CAP_SYS_PTRACE",
			status.uid == geteuid() ? "it is undumpable or has more rights than weft"
						: "it belongs to another user");
	}
	error_free(failure);
	error->errnum = EBUSY;
	return error;
}
