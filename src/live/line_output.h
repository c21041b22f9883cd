// Writes whole lines to a file or to stderr. The first failure is reported, and ends the output.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/private_file.h"

enum {
	LINE_OUTPUT_BATCH = 128 * 1024,
};

struct line_output {
	struct buffer pending; // lines are put together here
	struct private_file file;
	int fd;
	bool is_pipe, is_own_file, has_failed;
};

// NULL is stderr. A file replaces the old one with its first line.
struct error *line_output_init(struct line_output *output, const char *path);
void line_output_deinit(struct line_output *output);

// Between lines only.
void line_output_flush(struct line_output *output);

// Flushes, and leaves a file even if it is empty.
void line_output_finish(struct line_output *output);

static inline void line_output_end_line(struct line_output *output)
{
	*buffer_reserve(&output->pending, 1) = '\n';
	if (++output->pending.size >= LINE_OUTPUT_BATCH)
		line_output_flush(output);
}
