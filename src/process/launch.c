#include "process/launch.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/private_file.h"
#include "base/units.h"

struct account {
	bool change;
	uid_t uid;
	gid_t gid;
	const char *name; // or NULL
};

char *find_command(const char *name)
{
	const char *search = getenv("PATH");
	AUTO_FREE char *folders = xstrdup(search ? search : "/bin:/usr/bin");
	AUTO_FREE char *unusable = NULL;

	if (strchr(name, '/'))
		return xstrdup(name);
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", name);
		struct stat facts;

		if (stat(path, &facts) || !S_ISREG(facts.st_mode))
			continue;
		if (access(path, X_OK) == 0)
			return TAKE(path);
		if (!unusable)
			unusable = TAKE(path);
	}
	return TAKE(unusable);
}

static const struct passwd *find_user(const char *user)
{
	const struct passwd *entry = getpwnam(user);
	uint64_t uid;
	struct error *not_a_number = parse_count(user, UINT32_MAX, &uid);

	if (!entry && !not_a_number)
		entry = getpwuid((uid_t)uid);
	error_free(not_a_number);
	return entry;
}

static struct error *choose_account(const char *user, struct account *account)
{
	const struct passwd *entry;

	*account = (struct account){ 0 };
	if (!user) {
		account->change = sudo_caller(&account->uid, &account->gid);
		entry = account->change ? getpwuid(account->uid) : NULL;
		account->name = entry ? entry->pw_name : NULL;
		return NULL;
	}
	entry = find_user(user);
	if (!entry)
		return error_remedy(error_new("there is no user named '%s'", user),
				    "give --user a name or number from `getent passwd`");
	if (entry->pw_uid != geteuid() && geteuid() != 0)
		return error_remedy(error_new("only root can run a command as '%s'", user),
				    "run weft with sudo, or leave out --user");
	*account = (struct account){ entry->pw_uid != geteuid(), entry->pw_uid, entry->pw_gid,
				     entry->pw_name };
	return NULL;
}

static bool become(const struct account *account)
{
	if (!account->change)
		return true;
	return !(account->name ? initgroups(account->name, account->gid) : setgroups(0, NULL)) &&
	       !setgid(account->gid) && !setuid(account->uid);
}

// Sends 0 when it is ready, and then the errno of whatever fails.
static _Noreturn void run_child(int channel, const char *path, char *const *command,
				const struct account *account)
{
	int failure = become(account) ? 0 : errno;
	char go;

	send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
	if (failure || recv(channel, &go, 1, 0) != 1)
		_exit(STATUS_CANNOT_RUN);
	// execvp, because it gives a script with no #! line to the shell. A bare name was not
	// found.
	if (strchr(path, '/'))
		execvp(path, command);
	failure = strchr(path, '/') ? errno : ENOENT;
	send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

// False if the child has said nothing, or 0.
static bool child_failed(const struct launch *launch, int flags)
{
	int failure = 0;

	recv(launch->channel, &failure, sizeof(failure), flags);
	errno = failure;
	return failure;
}

struct error *launch_init(struct launch *launch, char *const *command, const char *user)
{
	struct account account;
	int ends[2];

	*launch = (struct launch){ .channel = -1, .path = find_command(command[0]) };
	if (!launch->path)
		launch->path = xstrdup(command[0]);
	TRY(choose_account(user, &account));
	// Orphans come to us, so that a daemon is still followed, and Yama still allows it.
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_errno("cannot prepare to run %s", command[0]);
	launch->channel = ends[0];
	launch->pid = fork();
	if (launch->pid == 0) {
		close(ends[0]);
		run_child(ends[1], launch->path, command, &account);
	}
	struct error *error = launch->pid < 0 ? error_errno("cannot start %s", command[0]) : NULL;

	close(ends[1]);
	if (!error && child_failed(launch, 0))
		error = error_errno("cannot become user %u", account.uid);
	return error;
}

void launch_proceed(struct launch *launch)
{
	send(launch->channel, "", 1, MSG_NOSIGNAL);
}

// The exec closes the child's end.
bool launch_has_executed(const struct launch *launch)
{
	char failure;

	return recv(launch->channel, &failure, sizeof(failure), MSG_DONTWAIT | MSG_PEEK) == 0;
}

struct error *launch_failure(struct launch *launch)
{
	if (!child_failed(launch, MSG_DONTWAIT))
		return NULL;
	struct error *error = error_errno("cannot run %s", launch->path);

	if (error->errnum == ENOENT)
		return error_remedy(error,
				    "check the name; a program in this folder needs ./ in front");
	return error_remedy(error,
			    "check that it is an executable program, with `ls -l` and `file`");
}

void launch_deinit(struct launch *launch)
{
	cleanup_close(&launch->channel);
	free(launch->path);
	*launch = (struct launch){ .channel = -1 };
}
