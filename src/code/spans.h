// Divides all addresses among an image's symbols, which may nest, overlap or have no size.
#pragma once

#include "base/vector.h"
#include "code/image.h"
#include "symbols/functions.h"

#define PLT_SUFFIX "@plt"

struct code_symbol {
	uint64_t address, size;
	const char *name; // or NULL
	const struct code_module *module;
	uint32_t unit;        // as in `struct symbol`
	bool size_is_guessed; // so it ends at the next symbol, and inside another it is a mere
			      // label
	bool is_part, is_linkage;

	struct code_symbol *whole;                // of a part, where that is known
	_Atomic(struct code_function *) function; // once it has been given out
};

struct span_start {
	uint64_t address;
	struct code_symbol *symbol; // or NULL
};

struct span_table {
	VECTOR(struct code_symbol) symbols; // aliases follow the best name for their address
	VECTOR(struct span_start) starts;   // in order, from 0
	VECTOR(char *) texts;
};

// Takes over `text`, and returns it.
const char *span_table_keep(struct span_table *table, char *text);

// Adds functions `shift` above their own addresses, with copies of their names. One without a size
// reaches at most to the end of its range of `code`.
void span_table_add_functions(struct span_table *table, const struct function_table *functions,
			      const struct code_module *module, uint64_t shift,
			      const struct address_range *code, size_t code_count);

// Comes after the last symbol is added, and before the first look-up.
void span_table_finish(struct span_table *table);
void span_table_deinit(struct span_table *table);

// Fills in the span's bounds, and returns its symbol, or NULL.
struct code_symbol *span_table_find(const struct span_table *table, uint64_t address,
				    struct code_span *span);

// The step of `span_table_finish` that finds the whole of each part.
void span_table_join_parts(struct span_table *table);
