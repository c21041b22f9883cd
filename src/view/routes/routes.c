#include "view/routes/routes.h"

#include "base/memory.h"

#define TAKES_SELECTION (TAKES(FROM) | TAKES(TO) | TAKES(THREADS))

static const struct route routes[] = {
	{ "/api/trace", ROUTE_TRACE },
	{ "/api/timeline", ROUTE_TIMELINE, 0,
	  TAKES_SELECTION | TAKES(WIDTH) | TAKES(FIRST_DEPTH) | TAKES(DEPTHS) },
	{ "/api/search", ROUTE_SEARCH, TAKES(Q) },
	{ "/api/event", ROUTE_BRIEF, TAKES(THREAD) | TAKES(TRACK) | TAKES(TIME),
	  TAKES(DEPTH) | TAKES(WITHIN), read_event },
	{ "/api/find", ROUTE_BRIEF, TAKES(FUNCTION),
	  TAKES(TIME) | TAKES(DIRECTION) | TAKES(THREADS), read_find },
	{ "/api/functions", ROUTE_LENGTHY, 0, TAKES_SELECTION, read_functions },
	{ "/api/flame", ROUTE_LENGTHY, 0, TAKES_SELECTION, read_flame },
	{ "/api/histogram", ROUTE_LENGTHY, TAKES(FUNCTION), TAKES_SELECTION | TAKES(NESTED),
	  read_histogram },
	{ "/api/why", ROUTE_LENGTHY, TAKES(FUNCTION) | TAKES(THREAD) | TAKES(START),
	  TAKES_SELECTION, read_why },
};

const struct route *route_find(const char *path)
{
	for (size_t i = 0; i < ARRAY_LENGTH(routes); i++)
		if (strcmp(path, routes[i].path) == 0)
			return &routes[i];
	return NULL;
}

struct error *route_read(const struct route *route, struct trace *trace, const struct query *query,
			 struct progress_watcher *watcher, struct json *json)
{
	AUTO_FREE bool *threads = xcalloc(trace->threads.count + 1, sizeof(*threads));
	struct question question = { trace, query };

	VECTOR_FOR_EACH(thread, &query->threads)
		threads[*thread] = true;
	selection_init(&question.selection);
	question.selection.window = query_window(query, trace);
	question.selection.threads = query->given & TAKES(THREADS) ? threads : NULL;
	question.selection.watcher = watcher;
	return route->read(&question, json);
}

bool *question_function_set(const struct question *question)
{
	bool *chosen = xcalloc(question->trace->functions.count, sizeof(*chosen));

	chosen[question->query->numbers[PARAMETER_FUNCTION]] = true;
	return chosen;
}

void put_percentile(struct json *json, const char *key, struct distribution *durations,
		    unsigned percent)
{
	json_number_if(json, key, durations->count,
		       durations->count ? distribution_percentile(durations, percent) : 0);
}
