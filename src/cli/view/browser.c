#include "cli/view/browser.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/private_file.h"

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

bool browser_is_at_hand(void)
{
	return setting("BROWSER") || setting("DISPLAY") || setting("WAYLAND_DISPLAY");
}

uid_t browser_user(void)
{
	uid_t uid;
	gid_t gid;

	return sudo_caller(&uid, &gid) ? uid : geteuid();
}

static bool become_sudo_caller(void)
{
	uid_t uid;
	gid_t gid;

	if (!sudo_caller(&uid, &gid))
		return true;

	const struct passwd *account = getpwuid(uid);
	AUTO_FREE char *runtime_folder = xasprintf("/run/user/%u", uid);

	if (account) {
		setenv("HOME", account->pw_dir, true);
		setenv("USER", account->pw_name, true);
		setenv("LOGNAME", account->pw_name, true);
	}
	if (access(runtime_folder, F_OK) == 0)
		setenv("XDG_RUNTIME_DIR", runtime_folder, true);
	return !(account ? initgroups(account->pw_name, gid) : setgroups(0, NULL)) &&
	       !setresgid(gid, gid, gid) && !setresuid(uid, uid, uid);
}

// $BROWSER lists commands with colons between them, and in each %s may stand for the address.
static char *make_script(void)
{
	AUTO_FREE char *choices = xstrdup(setting("BROWSER") ?: "xdg-open");
	char *script = xstrdup("false"), *rest = choices;

	for (char *command; (command = strsep(&rest, ":"));) {
		if (!*command)
			continue;

		AUTO_FREE char *before = script;
		const char *place = strstr(command, "%s");

		script = place ? xasprintf("%s || %.*s\"$1\"%s", before, (int)(place - command),
					   command, place + 2)
			       : xasprintf("%s || %s \"$1\"", before, command);
	}
	return script;
}

// In a session of its own, so that Ctrl-C leaves the browser alone.
static void run_browser(const char *address)
{
	AUTO_FREE char *commands = make_script();
	AUTO_FREE char *script = xasprintf("{ %s\n} </dev/null >/dev/null 2>&1 || "
					   "echo 'weft: cannot start a browser; open the address "
					   "yourself, or set BROWSER' >&2",
					   commands);
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	dup2(STDERR_FILENO, STDOUT_FILENO);
	if (become_sudo_caller())
		execl("/bin/sh", "sh", "-c", script, "sh", address, NULL);
	notice("cannot start a browser: %s", strerror(errno));
}

void browser_open(const char *address)
{
	pid_t child = fork();

	if (child == 0) {
		// The second fork leaves nothing to wait for.
		if (fork() <= 0)
			run_browser(address);
		_exit(0);
	}
	if (child < 0)
		notice("cannot start a browser: %s", strerror(errno));
	else
		waitpid(child, NULL, 0);
}
