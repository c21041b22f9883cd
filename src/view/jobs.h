// Runs the routes that read events, on threads that yield to the timeline, and keeps their latest
// answers. A job lives only while somebody keeps asking about it.
#pragma once

#include "view/routes/routes.h"

struct jobs;

// `trace` must outlast the jobs. Each worker opens its file again.
struct error *jobs_create(const struct trace *trace, struct jobs **jobs);
void jobs_destroy(struct jobs *jobs);

// Waits a moment for the answer, and otherwise gives the progress. It may take over the query.
enum answer_status jobs_ask(struct jobs *jobs, const struct route *route, struct query *query,
			    struct json *json);

// Holds long jobs back for a moment. Their low priority does not count against the browser, which
// the kernel may schedule as another session.
void jobs_give_way(struct jobs *jobs);

// Takes in what a reader other than the workers has found.
void jobs_note_health(struct jobs *jobs, const struct trace *trace);

// The worst that any reading has found. Its text lasts as long as the jobs.
struct trace_health jobs_health(struct jobs *jobs);

// Opens the same file even after a new recording has taken its name. The caller frees it.
char *trace_lasting_path(const struct trace *trace);
