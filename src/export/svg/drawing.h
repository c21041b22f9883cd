// Writes a flame graph that has been laid out as an SVG document.
#pragma once

#include "base/text_set.h"
#include "export/flame.h"
#include "export/sink.h"

enum {
	DRAWING_WIDTH = 1200, // in pixels, where nothing stretches it
};

// A label's text is the name, then one of these as its last byte.
enum frame_kind {
	FRAME_USER = 'u',
	FRAME_SYSCALL = 's',
	FRAME_KERNEL = 'k',
	FRAME_PLACEHOLDER = 'p',
};

// Every text may hold any bytes.
struct drawing {
	const struct flame *flame;
	const struct text_set *labels;
	const char *unit; // of the totals, or NULL for nanoseconds
	const char *title, *summary;
	const struct text_set *remarks;
};

// "1.234 ms", or "1,234 cycles". The caller frees the result.
char *drawing_amount(const struct drawing *drawing, uint64_t amount);

void drawing_write(const struct drawing *drawing, struct sink *sink);
