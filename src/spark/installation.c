#include "spark/installation.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "process/launch.h"

// It passes over a pyspark in the current folder, which need not be the user's.
#define PRINT_PYSPARK_FOLDER                                                                       \
	"import sys; sys.path = [folder for folder in sys.path if folder]; import "                \
	"importlib.util; "                                                                         \
	"print(*importlib.util.find_spec('pyspark').submodule_search_locations, end='')"

char *absolute_path(const char *path)
{
	AUTO_FREE char *folder = *path == '/' ? NULL : getcwd(NULL, 0);

	return folder ? xasprintf("%s/%s", folder, path) : xstrdup(path);
}

static char *submit_under(const char *home)
{
	AUTO_FREE char *path = xasprintf("%s/bin/spark-submit", home);

	return access(path, X_OK) == 0 ? TAKE(path) : NULL;
}

static bool start_python(const char *code, int out, pid_t *pid)
{
	const char *chosen = getenv("PYSPARK_PYTHON");
	const char *arguments[] = { chosen && *chosen ? chosen : "python3", "-c", code, NULL };
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	int failure = posix_spawnp(pid, arguments[0], &actions, NULL, (char **)arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	return !failure;
}

static char *submit_of_pyspark(void)
{
	AUTO_CLOSE int out = memfd_create("pyspark", MFD_CLOEXEC);
	char folder[PATH_MAX] = "";
	pid_t python;

	if (out < 0 || !start_python(PRINT_PYSPARK_FOLDER, out, &python))
		return NULL;
	waitpid(python, NULL, 0);
	return pread(out, folder, sizeof(folder) - 1, 0) > 0 ? submit_under(folder) : NULL;
}

struct error *find_spark_submit(char **path)
{
	const char *home = getenv("SPARK_HOME");
	bool has_home = home && *home;
	AUTO_FREE char *found = has_home ? submit_under(home) : find_command("spark-submit");

	if (!found && has_home)
		return error_remedy(
			error_new("SPARK_HOME is %s, which has no bin/spark-submit", home),
			"set it to the folder of a Spark 4, or unset it");
	if (!found)
		found = submit_of_pyspark();
	if (!found)
		return error_remedy(error_new("Spark is not installed: there is no SPARK_HOME, no "
					      "spark-submit in "
					      "PATH, and no pyspark"),
				    "install pyspark and openjdk from conda-forge, and activate "
				    "that environment");
	*path = absolute_path(found);
	return NULL;
}
