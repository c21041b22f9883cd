// Prints a result as its rows come. Unlike a table's, its cells may differ in type within a column.
#pragma once

#include "cli/table.h"
#include "sql/result.h"

struct shown_cell {
	char *text;
	enum result_kind kind;
};

struct result_column {
	char *name;
	char *json_key; // quoted, and unlike any other
	int width;
	bool has_text;
};

struct printer {
	enum table_format format;
	bool may_page;
	struct screen *screen; // opened for the first row, so that an early error stands alone
	VECTOR(struct result_column) columns;
	VECTOR(struct shown_cell) held; // the first rows, from which the widths are taken
	uint64_t rows;
};

// Once the output takes no more, a row gives an error for `printer_finish`.
struct result_listener printer_listener(struct printer *printer);

// Takes over the query's error, and returns what should be reported. After an error JSON is left
// open, so that no program takes it for the whole result.
struct error *printer_finish(struct printer *printer, struct error *error);
