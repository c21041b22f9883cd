// Runs a query on Apache Spark, whose executors decode the traces from storage that they share.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analysis/selection.h"
#include "base/error.h"
#include "sql/result.h"

struct spark_query {
	const char *master; // spark://HOST:PORT
	const char *sql;
	const char *const *paths; // as typed, which is how the `trace` column shows them
	size_t path_count;
	const struct selection *selection; // the readers' options, which the executors apply
};

// A boolean comes as 0 or 1, and a decimal as an integer if it is whole and fits, or else as a
// real. A date, an array, a map and a structure come as text.
struct spark_listener {
	struct result_listener result;
	void *context;

	// Called once for each thing wrong with a trace. `message` names the trace, and is meant
	// for `notice`. The query goes on without an unreadable trace, and the command should then
	// fail.
	void (*problem)(void *context, const char *message, bool is_unreadable);
};

// Whether the value of --engine is an address that `spark_run` takes.
bool spark_is_master(const char *engine);

// Opens the traces itself, and gives their warnings too.
struct error *spark_run(const struct spark_query *query, const struct spark_listener *listener);
