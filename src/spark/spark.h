// Runs a query on Apache Spark, whose executors decode the traces from storage that they share.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analysis/selection.h"
#include "base/error.h"

struct spark_query {
	const char *master; // spark://HOST:PORT
	const char *sql;
	const char *const *paths; // as typed, which is how the `trace` column shows them
	size_t path_count;
	const struct selection *selection; // the readers' options, which the executors apply
};

enum spark_cell_kind {
	SPARK_NULL,
	SPARK_INTEGER, // also a boolean, as 0 or 1, and a decimal that is whole and fits
	SPARK_REAL,    // also any other decimal
	SPARK_TEXT,    // also a date, an array, a map or a structure
	SPARK_BLOB,
};

struct spark_cell {
	enum spark_cell_kind kind;
	int64_t integer;
	double real;
	const char *bytes; // of a text or a blob, followed by a NUL
	size_t size;
};

// What a callback is given lasts until it returns. An error from one ends the query.
struct spark_listener {
	void *context;

	// Called once, before any row.
	struct error *(*columns)(void *context, const char *const *names, size_t count);
	struct error *(*row)(void *context, const struct spark_cell *cells, size_t count);

	// Called once for each thing wrong with a trace. `message` names the trace, and is meant
	// for `notice`. The query goes on without an unreadable trace, and the command should then
	// fail.
	void (*problem)(void *context, const char *message, bool is_unreadable);
};

// Whether the value of --engine is meant for `spark_run`.
bool spark_is_master(const char *engine);

// Opens the traces itself, and gives their warnings too.
struct error *spark_run(const struct spark_query *query, const struct spark_listener *listener);
