// A progress line on stderr, shown only on a terminal and only once the work has proved long.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *label;
	uint64_t total, done, next_draw_ns;
	bool enabled, drawn;
};

void progress_init(struct progress *progress, const char *label, uint64_t total);
void progress_advance(struct progress *progress, uint64_t amount);

// Erases the line.
void progress_deinit(struct progress *progress);
