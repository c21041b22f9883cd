// Writes the chosen part of a trace in another tool's format.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "analysis/selection.h"
#include "base/error.h"
#include "base/private_file.h"
#include "trace/reader.h"

struct export_job;

struct export_format {
	const char *name;
	bool binary;
	bool gzip;
	bool is_profile; // it has either calls or samples
	bool has_one_counter;
	// A format has one of these two.
	void (*write)(struct export_job *job);
	struct error *(*write_folder)(struct trace *trace, const struct selection *selection,
				      struct private_folder *folder);
};

// The error for an unknown name lists the known ones. So does the error for NULL.
struct error *export_format_find(const char *name, const struct export_format **format);

// For a format that has `write`. `fd` stays the caller's, and `destination` names it in errors.
// `of_samples` is as in `struct export_job`.
struct error *export_trace(const struct export_format *format, struct trace *trace,
			   const struct selection *selection, bool of_samples, int fd,
			   const char *destination);
