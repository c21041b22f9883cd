#include "base/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

#define FIRST_DRAW_NS (500 * NS_PER_MS)
#define REDRAW_NS (100 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"

static bool stderr_can_redraw(void)
{
	const char *terminal = getenv("TERM");

	return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void progress_init(struct progress *progress, const char *label, uint64_t total)
{
	*progress = (struct progress){
		.label = label,
		.total = total,
		.next_draw_ns = monotonic_ns() + FIRST_DRAW_NS,
		.enabled = total && stderr_can_redraw(),
	};
}

static double share_done(const struct progress *progress)
{
	return progress->done < progress->total ? (double)progress->done / (double)progress->total
						: 1;
}

void progress_advance(struct progress *progress, uint64_t amount)
{
	struct progress_watcher *watcher = progress->watcher;

	progress->done += amount;
	if (watcher)
		watcher->watch(watcher,
			       (watcher->stages_before + share_done(progress)) /
				       (watcher->stages_before + 1 + watcher->stages_after));
	if (watcher || !progress->enabled)
		return;

	uint64_t now = monotonic_ns();

	if (now < progress->next_draw_ns)
		return;

	fprintf(stderr, ERASE_LINE "weft: %s %d%%\r", progress->label,
		(int)(share_done(progress) * 100));
	progress->next_draw_ns = now + REDRAW_NS;
	progress->drawn = true;
}

void progress_deinit(struct progress *progress)
{
	if (progress->drawn)
		fputs(ERASE_LINE, stderr);
	progress->enabled = progress->drawn = false;
}
