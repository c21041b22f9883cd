// Standard output for text that people read: paged and coloured on a terminal, plain elsewhere.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

enum {
	// One long name pushes its own line aside, and not every line.
	WIDEST_COLUMN = 48,
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_YELLOW,
	STYLE_GREEN,
	STYLE_CYAN,
	STYLE_MAGENTA,
	STYLE_BLUE,
};

struct screen {
	FILE *file;
	bool has_colour;
	int fd;
	int errnum; // of the first write that failed; later ones do nothing
	pid_t pager;
	char buffer[1 << 16];
};

// `screen` must stay where it is until it is closed.
void screen_open(struct screen *screen, bool may_page);

// Waits for the pager. That the other end stopped reading is no error.
struct error *screen_close(struct screen *screen);

// Whether the text goes to a regular file, and so to no terminal, even through a pipe.
bool screen_is_file(const struct screen *screen);

// The escape sequence that starts a style, or "" without colour. STYLE_PLAIN ends one.
const char *screen_style(const struct screen *screen, enum style style);

// For text that is printable already.
void screen_styled(const struct screen *screen, enum style style, const char *text);

// These two escape the whole result, so that arguments may come from a trace.
void screen_printf(const struct screen *screen, enum style style, const char *format, ...)
	PRINTF_LIKE(3, 4);
void screen_line(const struct screen *screen, enum style style, const char *format, ...)
	PRINTF_LIKE(3, 4);

// In characters of UTF-8.
int text_width(const char *text);
