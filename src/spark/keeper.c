#include "spark/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "process/launch.h"
#include "spark/installation.h"

enum {
	// Java tells the master that it is leaving, and removes its files elsewhere.
	GRACE_S = 20,
	OPEN_FOLDERS_MAX = 16,
	SPARE_FD = STDERR_FILENO + 1,
};

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
	(void)remove(path);
	return 0;
}

static void remove_folder(const char *folder)
{
	nftw(folder, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

// Closes all but the standard descriptors and `fd`, which becomes SPARE_FD.
static void keep_only(int fd)
{
	dup2(fd, SPARE_FD);
	fcntl(SPARE_FD, F_SETFD, 0);
	closefrom(SPARE_FD + 1);
}

static _Noreturn void execute(const char *folder, const struct kept_command *command)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGTERM, SIG_DFL);
	setpgid(0, 0);
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	dup2(command->log, STDOUT_FILENO);
	dup2(command->log, STDERR_FILENO);
	keep_only(command->inherited);
	for (char *const *setting = command->settings; *setting; setting++)
		putenv(*setting);
	if (chdir(folder) == 0)
		execv(command->arguments[0], command->arguments);
	perror(command->arguments[0]);
	_exit(STATUS_CANNOT_RUN);
}

// Its orphans come to this process, so the group is gone when no child is left in it.
static void end_group(pid_t group)
{
	const struct timespec grace = { GRACE_S };
	sigset_t child_ends;
	pid_t ended;

	sigemptyset(&child_ends);
	sigaddset(&child_ends, SIGCHLD);
	kill(-group, SIGTERM);
	while ((ended = waitpid(-group, NULL, WNOHANG)) >= 0) {
		if (!ended && sigtimedwait(&child_ends, NULL, &grace) < 0 && errno == EAGAIN)
			kill(-group, SIGKILL);
	}
}

// All signals are blocked here.
static _Noreturn void keep(const char *folder, const struct kept_command *command, int lifeline)
{
	char nothing;

	setsid();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	signal(SIGCHLD, SIG_DFL);

	pid_t child = fork();

	if (child == 0)
		execute(folder, command);
	if (child < 0)
		dprintf(command->log, "cannot start a process: %m\n");
	else
		setpgid(child, child);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	keep_only(lifeline);
	while (read(SPARE_FD, &nothing, 1) < 0 && errno == EINTR)
		continue;
	if (child > 0)
		end_group(child);
	remove_folder(folder);
	_exit(0);
}

struct error *keeper_init(struct keeper *keeper)
{
	const char *chosen = getenv("TMPDIR");
	AUTO_FREE char *parent = absolute_path(chosen && *chosen ? chosen : "/tmp");
	AUTO_FREE char *folder = xasprintf("%s/weft-spark-XXXXXX", parent);

	*keeper = (struct keeper){ 0 };
	if (!mkdtemp(folder))
		return error_remedy(error_errno("cannot make a folder in %s", parent),
				    "name another in TMPDIR");
	keeper->folder = TAKE(folder);
	return NULL;
}

struct error *keeper_start(struct keeper *keeper, const struct kept_command *command)
{
	sigset_t all, before;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return error_errno("cannot make a pipe");

	AUTO_CLOSE int keepers_end = ends[0];
	AUTO_CLOSE int own_end = ends[1];

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	pid_t pid = fork();

	if (pid == 0)
		keep(keeper->folder, command, keepers_end);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (pid < 0)
		return error_errno("cannot start a process");
	keeper->pid = pid;
	keeper->lifeline = take_fd(&own_end);
	return NULL;
}

void keeper_deinit(struct keeper *keeper)
{
	if (keeper->pid) {
		close(keeper->lifeline);
		while (waitpid(keeper->pid, NULL, 0) < 0 && errno == EINTR)
			continue;
	} else if (keeper->folder) {
		remove_folder(keeper->folder);
	}
	free(keeper->folder);
}
