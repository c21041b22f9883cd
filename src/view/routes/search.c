#include "base/numbers.h"
#include "base/pattern.h"
#include "view/routes/routes.h"

enum {
	MATCHES_MAX = 200,
};

// The best first.
enum likeness {
	LIKENESS_SAME,
	LIKENESS_PATTERN,
	LIKENESS_BEGINNING,
	LIKENESS_PART,
	LIKENESS_NONE,
};

struct match {
	enum likeness likeness;
	uint32_t function;
	size_t length;
};

static enum likeness likeness_of(const struct trace *trace, const struct trace_function *function,
				 const char *text, const struct pattern *pattern)
{
	const char *found = strcasestr(function->name, text);

	if (strcmp(function->name, text) == 0)
		return LIKENESS_SAME;
	if (pattern_matches_module(pattern, trace->modules.items[function->module].name) &&
	    pattern_matches_function(pattern, function->name, function->symbol))
		return LIKENESS_PATTERN;
	if (!found)
		return LIKENESS_NONE;
	return found == function->name ? LIKENESS_BEGINNING : LIKENESS_PART;
}

static int compare_matches(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	return compare_numbers(a->likeness, b->likeness)
		       ?: compare_numbers(a->length, b->length)
				  ?: compare_numbers(a->function, b->function);
}

void answer_search(const struct trace *trace, const char *text, struct json *json)
{
	CLEANUP(pattern_deinit) struct pattern pattern;
	VECTOR(struct match) matches = { 0 };

	pattern_init(&pattern, text);
	for (uint32_t i = 0; i < trace->functions.count; i++) {
		const struct trace_function *function = &trace->functions.items[i];
		enum likeness likeness = likeness_of(trace, function, text, &pattern);

		if (likeness != LIKENESS_NONE)
			VECTOR_PUSH(&matches,
				    (struct match){ likeness, i, strlen(function->name) });
	}
	VECTOR_SORT(&matches, compare_matches);

	size_t shown = smaller(matches.count, MATCHES_MAX);

	json_open(json, NULL, '{');
	json_open(json, "matches", '[');
	for (size_t i = 0; i < shown; i++)
		json_function(json, NULL, matches.items[i].function);
	json_close(json, ']');
	json_number(json, "omitted", matches.count - shown);
	json_list_functions(json, trace);
	json_close(json, '}');
	VECTOR_DEINIT(&matches);
}
