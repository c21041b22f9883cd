// Writes the chosen part of a trace in another tool's format.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "analysis/selection.h"
#include "base/error.h"
#include "base/private_file.h"
#include "export/parquet/parts.h"
#include "trace/reader.h"

struct export_job;

struct export_options {
	// A profile is of the samples, not the calls. `trace->by_counter` is then filled in.
	bool of_samples;
	// For a format of tables.
	enum table_id table;
	struct table_part part;
};

struct export_format {
	const char *name;
	bool binary;
	bool gzip;
	bool is_profile; // it has either calls or samples
	bool has_one_counter;
	// A format of tables has both: for one table, and for all. Any other has one.
	void (*write)(struct export_job *job);
	struct error *(*write_folder)(struct trace *trace, const struct selection *selection,
				      struct private_folder *folder);
};

// The error for an unknown name lists the known ones. So does the error for NULL.
struct error *export_format_find(const char *name, const struct export_format **format);

// For a format that has `write`. `fd` stays the caller's, and `destination` names it in errors.
struct error *export_trace(const struct export_format *format, struct trace *trace,
			   const struct selection *selection, const struct export_options *options,
			   int fd, const char *destination);
