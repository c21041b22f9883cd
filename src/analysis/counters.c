#include "analysis/counters.h"

#include <string.h>

#include "analysis/selection.h"
#include "base/buffer.h"
#include "base/memory.h"

enum {
	COUNTERS_NAMED = 8,
};

enum match {
	MATCH_NONE,
	MATCH_PLACE,
	MATCH_START,
	MATCH_WHOLE,
};

static enum match match_of(const struct trace *trace, uint32_t counter, const char *typed)
{
	const char *name = trace->counters.items[counter].name;

	if (!typed || strcmp(name, typed) == 0)
		return MATCH_WHOLE;
	if (strncmp(name, typed, strlen(typed)) == 0 && name[strlen(typed)] == ':')
		return MATCH_START;
	return !typed[strspn(typed, "0123456789")] && strtoull(typed, NULL, 10) == counter + 1
		       ? MATCH_PLACE
		       : MATCH_NONE;
}

struct error *counter_choose(struct trace *trace, const char *name, uint32_t *counter)
{
	unsigned best = 0;

	if (!trace->counters.count)
		return error_remedy(error_new("%s has no samples", trace->path),
				    "'weft import' takes them from a recording by perf");
	trace_count_samples(trace);
	for (uint32_t i = 0; i < trace->counters.count; i++) {
		enum match match = match_of(trace, i, name);
		unsigned score = match ? 2 * match + (trace->by_counter[i].samples > 0) : 0;

		if (score > best) {
			best = score;
			*counter = i;
		}
	}
	if (best)
		return NULL;

	AUTO_FREE char *known = counters_describe(trace, ALL_COUNTERS);

	return error_remedy(error_new("%s has no counter '%s'", trace->path, name),
			    "it has samples of %s", known ?: "none");
}

char *counters_describe(const struct trace *trace, uint32_t left_out)
{
	struct buffer text = { 0 };
	size_t count = 0;

	for (uint32_t i = 0; i < trace->counters.count; i++) {
		if (i == left_out || !trace->by_counter[i].samples || count++ >= COUNTERS_NAMED)
			continue;
		buffer_put_text(&text, text.size ? ", '" : "'");
		buffer_put_text(&text, trace->counters.items[i].name);
		buffer_put_text(&text, "'");
	}
	if (count)
		buffer_put_string(
			&text, count > COUNTERS_NAMED ? " and more, which 'weft info' lists" : "");
	return (char *)text.bytes;
}
