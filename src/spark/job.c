#include "spark/job.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "analysis/selection_options.h"
#include "base/buffer.h"
#include "base/embedded.h"
#include "base/memory.h"
#include "base/units.h"
#include "tables/tables.h"

enum {
	DEFAULT_WAIT_S = 30
};

extern const struct embedded_file spark_driver_files[];

static struct error *write_file(const char *folder, const char *name, const void *bytes,
				size_t size)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_FCLOSE FILE *file = fopen(path, "wxe");

	if (!file || fwrite(bytes, 1, size, file) != size || fflush(file))
		return error_errno("cannot write %s", path);
	return NULL;
}

static struct error *write_driver(const char *folder)
{
	for (const struct embedded_file *file = spark_driver_files; file->name; file++)
		TRY(write_file(folder, file->name, file->bytes, file->size));
	return NULL;
}

// The job is keys and values, each ended by a NUL, so that nothing needs quoting.
PRINTF_LIKE(3, 4) static void put(struct buffer *job, const char *key, const char *format, ...)
{
	AUTO_FREE char *value = FORMAT_ARGUMENTS(format);

	buffer_put_string(job, key);
	buffer_put_string(job, value);
}

static struct error *put_wait(struct buffer *job)
{
	const char *text = getenv("WEFT_SPARK_WAIT");
	uint64_t seconds = DEFAULT_WAIT_S;

	if (text && *text)
		TRY(error_context(parse_count(text, UINT32_MAX, &seconds), "WEFT_SPARK_WAIT"));
	put(job, "wait", "%" PRIu64, seconds);
	return NULL;
}

static struct short_text nanoseconds(uint64_t ns)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%" PRIu64 "ns", ns);
	return result;
}

static void put_option(void *job, struct selection_option option)
{
	put(job, "option", "--%s=%s", option.name, option.value);
}

static void put_options(struct buffer *job, const struct selection *selection)
{
	selection_visit_options(selection, nanoseconds, put_option, job);
	if (selection->wall_clock)
		put(job, "option", "--wall-clock");
}

static void put_columns(struct buffer *job)
{
	static const char *const types[] = {
		[TYPE_INTEGER] = "bigint",
		[TYPE_BOOLEAN] = "boolean",
		[TYPE_NAME] = "string",
		[TYPE_TEXT] = "string",
	};

	for (enum table_id table = 0; table < TABLES; table++) {
		const struct table_schema *schema = table_schema(table);

		for (unsigned i = 0; i < schema->column_count; i++)
			put(job, "column", "%s %s %s", schema->name, schema->columns[i].name,
			    types[schema->columns[i].type]);
	}
}

// With its size, by which an executor tells it from another file at the same path.
static struct error *put_trace(struct buffer *job, const char *path)
{
	struct stat facts;

	if (stat(path, &facts) || access(path, R_OK))
		return error_errno("cannot open %s", path);
	if (!S_ISREG(facts.st_mode))
		return error_new("%s is not a trace: it is not a regular file", path);
	put(job, "trace", "%s", path);
	put(job, "size", "%jd", (intmax_t)facts.st_size);
	return NULL;
}

static struct error *put_traces(struct buffer *job, const struct spark_query *query,
				const struct spark_listener *listener)
{
	bool has_any = false;

	for (size_t i = 0; i < query->path_count; i++) {
		struct error *error = put_trace(job, query->paths[i]);

		if (error && query->path_count == 1)
			return error;
		if (error)
			listener->problem(listener->context, error->message, true);
		has_any |= !error;
		error_free(error);
	}
	return has_any ? NULL : error_new("no trace can be read");
}

struct error *job_write(const char *folder, const struct spark_query *query,
			const struct spark_listener *listener)
{
	CLEANUP(buffer_deinit) struct buffer job = { 0 };
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *current = getcwd(NULL, 0);

	if (!current)
		return error_errno("cannot tell the current folder");
	put(&job, "master", "%s", query->master);
	put(&job, "sql", "%s", query->sql);
	put(&job, "program", "%s", program ? program : "weft");
	put(&job, "version", WEFT_VERSION);
	put(&job, "folder", "%s", current);
	put_options(&job, query->selection);
	put_columns(&job);
	TRY(put_wait(&job));
	TRY(put_traces(&job, query, listener));
	TRY(write_driver(folder));
	return write_file(folder, "job", job.bytes, job.size);
}
