#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "cli/bar.h"
#include "cli/why/text.h"

enum {
	MOST_MARKED_CALLS = 3,
};

static struct short_text format_bound(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct short_text result;
	size_t unit = 0;

	for (; ns >= 1000 && unit + 1 < ARRAY_LENGTH(units); ns /= 1000)
		unit++;
	snprintf(result.text, sizeof(result.text), "%3" PRIu64 " %-2s", ns, units[unit]);
	return result;
}

// Returns " median #12 #7", or as much of it as applies. The caller frees it.
static char *marks_of(const struct call_census *census, unsigned band)
{
	bool has_median = census->complete.count && latency_band(census->median_ns) == band;
	char *marks = xstrdup(has_median ? " median" : "");
	size_t marked = 0;

	VECTOR_FOR_EACH(call, &census->slowest) {
		if (latency_band(call->duration_ns) != band || !call->number ||
		    !call_stands_out(census, call) || ++marked > MOST_MARKED_CALLS + 1)
			continue;

		AUTO_FREE char *before = marks;

		marks = marked > MOST_MARKED_CALLS
				? xasprintf("%s ...", before)
				: xasprintf("%s #%" PRIu64, before, call->number);
	}
	return marks;
}

static void print_band(const struct call_census *census, const struct screen *screen, unsigned band,
		       uint64_t tallest)
{
	uint64_t calls = census->bands[band];
	int count_width = (int)strlen(format_count(tallest).text);
	AUTO_FREE char *marks = marks_of(census, band);

	screen_printf(screen, calls ? STYLE_PLAIN : STYLE_DIM, "  %s - %s  %*s",
		      format_bound(latency_band_start(band)).text,
		      format_bound(latency_band_start(band + 1)).text, count_width,
		      format_count(calls).text);
	if (calls) {
		fputs("  ", screen->file);
		bar_print(screen, strchr(marks, '#') ? STYLE_RED : STYLE_BLUE,
			  (double)calls / (double)tallest);
	}
	if (*marks)
		screen_styled(screen, STYLE_DIM, marks);
	fputc('\n', screen->file);
}

void why_print_histogram(const struct call_census *census, const struct screen *screen)
{
	unsigned last = LATENCY_BANDS;
	uint64_t tallest = 0;

	for (unsigned band = 0; band < LATENCY_BANDS; band++)
		if (census->bands[band] > tallest)
			tallest = census->bands[band];
	for (unsigned band = 0; band < LATENCY_BANDS; band++) {
		if (!census->bands[band])
			continue;
		if (last + 2 == band)
			print_band(census, screen, band - 1, tallest);
		else if (last + 2 < band)
			screen_line(screen, STYLE_DIM, "%10s", ":");
		print_band(census, screen, band, tallest);
		last = band;
	}
}
