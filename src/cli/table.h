// Rows of typed cells, printed for people, as JSON or as CSV.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"
#include "cli/screen.h"

enum table_format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
};

enum cell_kind {
	CELL_TEXT,
	CELL_COUNT,
	CELL_ID, // a number that takes no separators, and is signed
	CELL_DURATION,
	CELL_HUNDREDTHS,
	CELL_FLAG,
	CELL_JSON, // text that is JSON already, for a table that is printed as nothing else
};

struct column {
	const char *key;     // in JSON and CSV; NULL leaves the column out of them
	const char *heading; // for people; NULL leaves the column out
	enum cell_kind kind;
	enum style style;
};

struct cell {
	bool known;
	union {
		uint64_t number;
		char *text;
	};
};

struct table {
	VECTOR(struct column) columns;
	VECTOR(struct cell) cells;
	VECTOR(size_t) order; // the rows to print, each as the index of its first cell
};

struct error *option_table_format(void *field, const char *text); // enum table_format

void table_init(struct table *table, const struct column *columns, size_t count);
void table_deinit(struct table *table);

// Each fills the next cell, row by row. Text is copied, and NULL is unknown. While the first row is
// being filled, a column may be pushed just before its cell.
void table_add_text(struct table *table, const char *text);
void table_add_number(struct table *table, uint64_t number);
void table_add_number_if(struct table *table, bool known, uint64_t number);

// Adds a column for programs, and its cell, to a table of one row.
void table_add_fact(struct table *table, const char *key, enum cell_kind kind, bool known,
		    uint64_t number);

// Largest numbers first, text by its bytes, the unknown last. Ties keep their order.
void table_sort(struct table *table, size_t column);

// Keeps the first `rows`, and returns how many it dropped.
size_t table_limit(struct table *table, size_t rows);

void table_print(const struct table *table, const struct screen *screen, const char *indent);
void table_print_csv(const struct table *table, FILE *out);

// Prints `"key": [...]`, an object for each row, as a member of a top-level object.
void table_print_json(const struct table *table, FILE *out, const char *key);

// The same list on one line, for a CELL_JSON. The caller frees it.
char *table_json_list(const struct table *table);

// Prints the cells of the only row as members of a top-level object.
void table_print_json_members(const struct table *table, FILE *out);
