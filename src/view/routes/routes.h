// The routes of docs/view-api.md: what each takes, and what answers it.
#pragma once

#include "analysis/distribution.h"
#include "analysis/selection.h"
#include "view/json.h"
#include "view/query.h"

// As HTTP numbers them.
enum answer_status {
	ANSWER_READY = 200,
	ANSWER_PENDING = 202,
	ANSWER_BAD_REQUEST = 400,
	ANSWER_NOT_FOUND = 404,
	ANSWER_FAILED = 500,
	ANSWER_BUSY = 503,
};

struct question {
	struct trace *trace;
	const struct query *query;
	// The query's window and threads. Its streams end early if the question is given up, and
	// the answer is then thrown away.
	struct selection selection;
};

// It fails if what was asked about is not in the trace.
typedef struct error *route_reader(struct question *question, struct json *json);

enum route_kind {
	ROUTE_TRACE,
	ROUTE_TIMELINE,
	ROUTE_SEARCH,
	// These have a reader.
	ROUTE_BRIEF,
	ROUTE_LENGTHY,
};

struct route {
	const char *path;
	enum route_kind kind;
	unsigned required, optional; // parameters
	route_reader *read;
};

// NULL if there is none.
const struct route *route_find(const char *path);

struct error *route_read(const struct route *route, struct trace *trace, const struct query *query,
			 struct progress_watcher *watcher, struct json *json);

route_reader read_event, read_find, read_flame, read_functions, read_histogram, read_why;

// A flag for each function, set for the query's. The caller frees the result.
bool *question_function_set(const struct question *question);

// Null if it is empty.
void put_percentile(struct json *json, const char *key, struct distribution *durations,
		    unsigned percent);

// What only reading the events shows in full.
struct trace_health {
	char *damage; // or NULL
	uint64_t lost, gaps, unmeasured_gaps;
	bool has_grown; // the file, since it was opened
};

void answer_trace(const struct trace *trace, const struct trace_health *health, struct json *json);
void answer_search(const struct trace *trace, const char *text, struct json *json);
