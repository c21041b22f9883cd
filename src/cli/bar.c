#include "cli/bar.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
	BAR_WIDTH = 32,
};

static bool locale_is_utf8(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
		const char *value = getenv(variables[i]);

		if (value && *value)
			return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
	}
	return false;
}

void bar_print(const struct screen *screen, enum style style, double share)
{
	static const char *const blocks[] = { "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	bool has_blocks = locale_is_utf8();

	fputs(screen_style(screen, style), screen->file);
	for (int eighths = (int)ceil(share * BAR_WIDTH * 8); eighths > 0; eighths -= 8) {
		if (has_blocks)
			fputs(blocks[eighths < 8 ? eighths - 1 : 7], screen->file);
		else
			fputc(eighths < 4 ? '.' : '=', screen->file);
	}
	fputs(screen_style(screen, STYLE_PLAIN), screen->file);
}
