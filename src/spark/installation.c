#include "spark/installation.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "process/launch.h"

// From /, so that no pyspark in the current folder is taken.
#define PRINT_PYSPARK_FOLDER                                                                       \
	"cd / && \"${PYSPARK_PYTHON:-python3}\" -c 'import importlib.util as u; "                  \
	"print(*u.find_spec(\"pyspark\").submodule_search_locations, end=\"\")' "                  \
	"</dev/null 2>/dev/null"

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

static char *submit_of_pyspark(void)
{
	FILE *python = popen(PRINT_PYSPARK_FOLDER, "re");
	AUTO_FREE char *folder = NULL;
	size_t capacity = 0;

	if (!python)
		return NULL;

	bool has_answered = getdelim(&folder, &capacity, '\0', python) > 0;

	pclose(python);
	return has_answered ? submit_under(folder) : NULL;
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
