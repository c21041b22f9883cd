// A progress line on stderr, shown only on a terminal and only once the work has proved long.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Takes the line's place, for work that somebody else awaits.
struct progress_watcher {
	void (*watch)(struct progress_watcher *watcher, double share_done);
	bool has_given_up; // which `watch` may set
	// Work that has several equal stages says how many lie before and after this one.
	unsigned stages_before, stages_after;
};

struct progress {
	const char *label;
	uint64_t total, done, next_draw_ns;
	bool enabled, drawn;
	struct progress_watcher *watcher; // may be set after `progress_init`
};

void progress_init(struct progress *progress, const char *label, uint64_t total);
void progress_advance(struct progress *progress, uint64_t amount);

// Erases the line.
void progress_deinit(struct progress *progress);
