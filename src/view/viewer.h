// Answers the routes of docs/view-api.md for one trace, from any number of threads.
#pragma once

#include "base/cleanup.h"
#include "view/routes/routes.h"

struct viewer;

// `trace` must outlast the viewer, which reads none of its events, and nobody else may.
struct error *viewer_create(const struct trace *trace, struct viewer **viewer);
void viewer_destroy(struct viewer *viewer);
DEFINE_AUTO_DESTROY(viewer)

enum answer_status viewer_answer(struct viewer *viewer, const char *path,
				 const struct query_pair *pairs, size_t count, struct json *json);
