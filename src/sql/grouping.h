// Puts rows in the order of a few columns that have few values, for GROUP BY. SQLite would sort
// them all. Here each row is packed and appended to its group, and only the groups are sorted.
#pragma once

#include "sql/source.h"

enum {
	GROUP_KEYS_MAX = 6,
	// Past this, packed rows go to a temporary file.
	GROUP_MEMORY = 64 << 20,
};

struct group_order {
	uint8_t count;
	struct {
		uint8_t column;
		bool descends;
	} keys[GROUP_KEYS_MAX];
};

bool grouping_is_possible(const struct table_schema *schema, uint32_t columns,
			  const struct group_order *order);

// As `row_source_create`. `memory` is how many bytes of packed rows it may hold.
struct row_source *grouped_source_create(struct query_data *data, const struct row_filter *filter,
					 const struct group_order *order, size_t memory);
