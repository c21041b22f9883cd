// Runs one statement on SQLite, which may read the traces and nothing else.
#pragma once

#include "analysis/selection.h"
#include "sql/result.h"
#include "sql/trace_set.h"

struct error *query_run(const char *sql, struct trace_set *traces,
			const struct selection *selection, const struct result_listener *listener);
