// A query's result, as it comes from any engine.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum result_kind {
	RESULT_NULL,
	RESULT_INTEGER,
	RESULT_REAL,
	RESULT_TEXT, // any bytes, since a query can make them
	RESULT_BLOB,
};

struct result_cell {
	enum result_kind kind;
	int64_t integer;
	double real;
	const char *bytes;
	size_t size;
};

// What a callback is given lasts until it returns. An error from one ends the query.
struct result_listener {
	void *context;
	struct error *(*columns)(void *context, const char *const *names, size_t count);
	struct error *(*row)(void *context, const struct result_cell *cells, size_t count);
};
