// The frames of a flame graph: merges stacks in bounded memory, and lays out the widest.
#pragma once

#include "base/map.h"
#include "base/vector.h"

struct flame_frame {
	uint32_t parent, label;
	uint64_t total, self, calls;
	// Set by `flame_lay_out`. `start` is in the unit of `total`.
	uint64_t start;
	uint32_t depth;
};

// The first frame is the root, and parents come before their children. A frame that is dropped
// stays in its parent's total.
struct flame {
	VECTOR(struct flame_frame) frames;
	struct map children; // from a parent and a label to a frame
	size_t most_frames;
	uint64_t dropped;
	// A frame that was dropped to make room may come again. Then it lacks at most this much,
	// and `dropped` is no longer exact.
	uint64_t uncertainty;
};

void flame_init(struct flame *flame, size_t most_frames);
void flame_deinit(struct flame *flame);

// `labels` begins with the outermost.
void flame_add(struct flame *flame, const uint32_t *labels, size_t depth, uint64_t weight,
	       uint64_t calls);

// Keeps at most `most` frames besides the root, none narrower than `least_total`.
void flame_keep_widest(struct flame *flame, uint64_t least_total, size_t most);

// Does the same, and puts siblings in the order of `names`, which has one for each label.
void flame_lay_out(struct flame *flame, uint64_t least_total, size_t most, char *const *names);
