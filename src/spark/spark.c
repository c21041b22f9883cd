#include "spark/spark.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "spark/answer.h"
#include "spark/installation.h"
#include "spark/job.h"
#include "spark/keeper.h"
#include "spark/master.h"

typedef VECTOR(char *) word_list;

static void word_list_deinit(word_list *words)
{
	VECTOR_FOR_EACH(word, words)
		free(*word);
	VECTOR_DEINIT(words);
}

#define ADD_WORD(words, ...) VECTOR_PUSH(words, xasprintf(__VA_ARGS__))

static bool wants_log(void)
{
	const char *value = getenv("WEFT_SPARK_LOG");

	return value && *value && strcmp(value, "0") != 0;
}

// The query and the paths are not among them: spark-submit is a shell script.
static void list_arguments(word_list *words, const char *submit, const char *master,
			   const struct master_route *route)
{
	ADD_WORD(words, "%s", submit);
	ADD_WORD(words, "--master=%s", master);
	ADD_WORD(words, "--deploy-mode=client");
	ADD_WORD(words, "--name=weft sql");
	ADD_WORD(words, "--py-files=" DRIVER_MODULES);
	ADD_WORD(words, "--conf=spark.ui.enabled=false");
	ADD_WORD(words, "--conf=spark.ui.showConsoleProgress=false");
	ADD_WORD(words, "--conf=spark.sql.catalogImplementation=in-memory");
	if (!wants_log())
		ADD_WORD(words, "--conf=spark.log.level=WARN");
	if (route->is_loopback) {
		ADD_WORD(words, "--conf=spark.driver.bindAddress=%s", route->own_address);
		ADD_WORD(words, "--conf=spark.driver.host=%s", route->own_address);
	}
	ADD_WORD(words, DRIVER_MAIN);
	VECTOR_PUSH(words, NULL);
}

static void list_settings(word_list *words, const char *folder, const struct master_route *route)
{
	static const char *const folders[] = { "SPARK_HOME", "SPARK_CONF_DIR", "JAVA_HOME" };

	// The driver starts in another folder.
	for (size_t i = 0; i < ARRAY_LENGTH(folders); i++) {
		const char *value = getenv(folders[i]);
		AUTO_FREE char *path = value && *value ? absolute_path(value) : NULL;

		if (path)
			ADD_WORD(words, "%s=%s", folders[i], path);
	}
	if (route->is_loopback || !getenv("SPARK_LOCAL_IP"))
		ADD_WORD(words, "SPARK_LOCAL_IP=%s", route->own_address);
	ADD_WORD(words, "TMPDIR=%s", folder);
	VECTOR_PUSH(words, NULL);
}

// Passes over routine messages and the frames of stacks.
static bool may_be_cause(const char *line)
{
	return !strchr(" \t\n", *line) && !strstr(line, " INFO ") && !strstr(line, " WARN ");
}

static struct error *ended_early(const char *log_path)
{
	AUTO_FCLOSE FILE *log = wants_log() ? NULL : fopen(log_path, "re");
	AUTO_FREE char *line = NULL;
	AUTO_FREE char *cause = NULL;
	size_t capacity = 0;

	while (log && getline(&line, &capacity, log) > 0) {
		if (may_be_cause(line)) {
			free(cause);
			cause = xstrndup(line, strcspn(line, "\n"));
		}
	}
	return error_remedy(error_new("Spark ended before it had answered%s%s", cause ? ": " : "",
				      cause ? cause : ""),
			    "it needs Java 17 or 21, and Python 3.10 or later; WEFT_SPARK_LOG=1 "
			    "shows its log");
}

// Spark mixes its log into the driver's output, so the answer comes through a named pipe. Spark
// inherits a writing end, so that reading ends when Spark does, and no earlier.
static struct error *open_pipe(const char *folder, FILE **in, int *out)
{
	AUTO_FREE char *path = xasprintf("%s/answer", folder);

	if (mkfifo(path, 0600))
		return error_errno("cannot make %s", path);

	// Opening one end waits for the other, unless it is opened both ways.
	AUTO_CLOSE int both = open(path, O_RDWR | O_CLOEXEC);

	if (both < 0 || !(*in = fopen(path, "re")) || (*out = open(path, O_WRONLY | O_CLOEXEC)) < 0)
		return error_errno("cannot open %s", path);
	return NULL;
}

static struct error *run_driver(struct keeper *keeper, const word_list *arguments,
				const word_list *settings, const struct spark_listener *listener)
{
	AUTO_FREE char *log_path = xasprintf("%s/log", keeper->folder);
	AUTO_CLOSE int log = wants_log() ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
					 : open(log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	AUTO_FCLOSE FILE *in = NULL;
	AUTO_CLOSE int out = -1;
	bool is_cut_off = false;

	if (log < 0)
		return error_errno("cannot open Spark's log");
	TRY(open_pipe(keeper->folder, &in, &out));
	TRY(keeper_start(keeper,
			 &(struct kept_command){ arguments->items, settings->items, log, out }));
	close(take_fd(&out));
	TRY(answer_read(in, listener, &is_cut_off));
	return is_cut_off ? ended_early(log_path) : NULL;
}

bool spark_is_master(const char *engine)
{
	return master_is_url(engine);
}

struct error *spark_run(const struct spark_query *query, const struct spark_listener *listener)
{
	CLEANUP(keeper_deinit) struct keeper keeper = { 0 };
	CLEANUP(word_list_deinit) word_list arguments = { 0 };
	CLEANUP(word_list_deinit) word_list settings = { 0 };
	AUTO_FREE char *submit = NULL;
	struct master_route route;

	TRY(find_spark_submit(&submit));
	TRY(master_reach(query->master, &route));
	TRY(keeper_init(&keeper));
	TRY(job_write(keeper.folder, query, listener));
	list_arguments(&arguments, submit, query->master, &route);
	list_settings(&settings, keeper.folder, &route);
	return run_driver(&keeper, &arguments, &settings, listener);
}
