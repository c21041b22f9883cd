#include "export/export.h"

#include <string.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "export/ctf/ctf.h"
#include "export/job.h"
#include "export/parquet/parquet.h"

static const struct export_format formats[] = {
	{ .name = "jsonl", .write = export_jsonl },
	{ .name = "perfetto", .write = export_perfetto, .binary = true },
	{ .name = "chrome", .write = export_chrome },
	{ .name = "folded", .write = export_folded, .is_profile = true, .has_one_counter = true },
	{ .name = "pprof",
	  .write = export_pprof,
	  .binary = true,
	  .gzip = true,
	  .is_profile = true },
	{ .name = "ctf", .write_folder = export_ctf },
	{ .name = "parquet",
	  .write = export_parquet_table,
	  .write_folder = export_parquet,
	  .binary = true },
	{ .name = "svg", .write = export_svg, .is_profile = true, .has_one_counter = true },
};

static struct error *suggest_formats(struct error *error)
{
	CLEANUP(buffer_deinit) struct buffer names = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
		if (i)
			buffer_put(&names, ", ", 2);
		buffer_put(&names, formats[i].name, strlen(formats[i].name));
	}
	buffer_put_u8(&names, 0);
	return error_remedy(error, "give --format one of %s", (const char *)names.bytes);
}

struct error *export_format_find(const char *name, const struct export_format **format)
{
	if (!name)
		return suggest_formats(error_new("no format to export to"));
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
		if (strcmp(formats[i].name, name) == 0) {
			*format = &formats[i];
			return NULL;
		}
	}
	return suggest_formats(error_new("unknown format '%s'", name));
}

static void job_deinit(struct export_job *job)
{
	sink_deinit(&job->sink);
}

struct error *export_trace(const struct export_format *format, struct trace *trace,
			   const struct selection *selection, const struct export_options *options,
			   int fd, const char *destination)
{
	CLEANUP(job_deinit)
	struct export_job job = {
		.trace = trace,
		.selection = *selection,
		.origin_ns = selection_time_origin(selection, trace),
		.options = *options,
	};

	TRY(sink_init(&job.sink, fd, format->gzip));
	format->write(&job);
	return error_first(job.error, sink_finish(&job.sink, destination));
}
