#include "sql/grouping.h"

#include "base/memory.h"
#include "sql/row_store.h"

enum {
	BATCH_ROWS = 256,
};

#define NULL_KEY INT64_MIN

struct group_key {
	int64_t cells[GROUP_KEYS_MAX]; // names are the query's
};

struct group {
	struct group_key key;
	struct row_run run;
};

struct grouped_source {
	struct row_source source;
	struct query_data *data;
	const struct row_filter *filter;
	const struct table_schema *schema;
	struct group_order order;

	VECTOR(struct group *) groups;
	struct map group_of_hash; // counting from 1; a hash that is taken moves on to the next
	struct row_store store;
	bool is_filled;
	size_t current;
	struct row rows[BATCH_ROWS];
};

static bool has_few_values(const struct table_schema *schema, unsigned column)
{
	static const char *const integers[] = { "pid", "tid", "depth", "cpu" };

	if (column >= schema->column_count)
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(integers); i++)
		if (strcmp(schema->columns[column].name, integers[i]) == 0)
			return true;
	return schema->columns[column].type != TYPE_INTEGER;
}

bool grouping_is_possible(const struct table_schema *schema, uint32_t columns,
			  const struct group_order *order)
{
	for (unsigned column = 0; column < schema->column_count; column++)
		if (columns >> column & 1 && schema->columns[column].type == TYPE_TEXT)
			return false;
	for (size_t i = 0; i < order->count; i++)
		if (!has_few_values(schema, order->keys[i].column))
			return false;
	return schema->time_column != 0;
}

static bool is_name(const struct grouped_source *grouped, unsigned column)
{
	return grouped->schema->columns[column].type == TYPE_NAME;
}

static int64_t key_cell(const struct grouped_source *grouped, const struct row_batch *batch,
			const struct row *row, size_t index)
{
	unsigned column = grouped->order.keys[index].column;

	if (row_is_null(row, column))
		return NULL_KEY;
	return is_name(grouped, column) ? batch_name(batch, row->cells[column])
					: row->cells[column];
}

static bool belongs_to(const struct grouped_source *grouped, const struct row_batch *batch,
		       const struct row *row, const struct group *group)
{
	for (size_t i = 0; i < grouped->order.count; i++)
		if (key_cell(grouped, batch, row, i) != group->key.cells[i])
			return false;
	return true;
}

static struct group *group_of(struct grouped_source *grouped, const struct row_batch *batch,
			      const struct row *row)
{
	struct group_key key = { 0 };
	uint64_t hash = 0;

	for (size_t i = 0; i < grouped->order.count; i++) {
		key.cells[i] = key_cell(grouped, batch, row, i);
		hash = (hash + (uint64_t)key.cells[i]) * UINT64_C(0x9e3779b97f4a7c15);
	}
	for (;; hash++) {
		uint64_t *number = map_insert(&grouped->group_of_hash, hash);

		if (!*number) {
			(*VECTOR_PUSH(&grouped->groups, NEW(struct group)))->key = key;
			*number = grouped->groups.count;
		}
		if (belongs_to(grouped, batch, row, grouped->groups.items[*number - 1]))
			return grouped->groups.items[*number - 1];
	}
}

// As SQLite does, with nulls first.
static int compare_groups(const void *left, const void *right, void *context)
{
	const struct grouped_source *grouped = context;
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
	char *const *names = grouped->data->names.texts.items;

	for (size_t i = 0; i < grouped->order.count; i++) {
		int64_t x = a->key.cells[i], y = b->key.cells[i];
		int order = (x > y) - (x < y);

		if (is_name(grouped, grouped->order.keys[i].column) && x != NULL_KEY &&
		    y != NULL_KEY)
			order = strcmp(names[x], names[y]);
		if (order)
			return (order > 0) != grouped->order.keys[i].descends ? 1 : -1;
	}
	return 0;
}

static struct error *fill(struct grouped_source *grouped)
{
	AUTO_DESTROY(row_source)
	struct row_source *rows = row_source_create(grouped->data, grouped->filter);
	struct row_batch batch;
	struct group *group = NULL;

	do {
		TRY(rows->next(rows, &batch));
		for (size_t i = 0; i < batch.count; i++) {
			if (!group || !belongs_to(grouped, &batch, &batch.rows[i], group))
				group = group_of(grouped, &batch, &batch.rows[i]);
			row_store_add(&grouped->store, &group->run, &batch, &batch.rows[i]);
		}
		if (row_store_is_full(&grouped->store))
			VECTOR_FOR_EACH(each, &grouped->groups)
				TRY(row_store_spill(&grouped->store, &(*each)->run));
	} while (batch.count);
	if (grouped->groups.count)
		qsort_r(grouped->groups.items, grouped->groups.count, sizeof(struct group *),
			compare_groups, grouped);
	return NULL;
}

static void put_keys(struct grouped_source *grouped, const struct group *group, size_t count)
{
	for (size_t i = 0; i < grouped->order.count; i++) {
		unsigned column = grouped->order.keys[i].column;

		for (struct row *row = grouped->rows; row < grouped->rows + count; row++) {
			row->cells[column] = group->key.cells[i];
			row->nulls |= (uint32_t)(group->key.cells[i] == NULL_KEY) << column;
		}
	}
}

static struct error *next_grouped(struct row_source *source, struct row_batch *batch)
{
	struct grouped_source *grouped = (struct grouped_source *)source;

	*batch = (struct row_batch){ .rows = grouped->rows };
	if (!grouped->is_filled)
		TRY(fill(grouped));
	grouped->is_filled = true;
	for (; grouped->current < grouped->groups.count; grouped->current++) {
		struct group *group = grouped->groups.items[grouped->current];

		TRY(row_store_take(&grouped->store, &group->run, grouped->rows, BATCH_ROWS, batch));
		put_keys(grouped, group, batch->count);
		if (batch->count)
			break;
	}
	return NULL;
}

static void destroy_grouped(struct row_source *source)
{
	struct grouped_source *grouped = (struct grouped_source *)source;

	VECTOR_FOR_EACH(group, &grouped->groups) {
		row_run_deinit(&(*group)->run);
		free(*group);
	}
	VECTOR_DEINIT(&grouped->groups);
	map_deinit(&grouped->group_of_hash);
	row_store_deinit(&grouped->store);
	free(grouped);
}

struct row_source *grouped_source_create(struct query_data *data, const struct row_filter *filter,
					 const struct group_order *order, size_t memory)
{
	struct grouped_source *grouped = NEW(struct grouped_source);
	uint32_t stored = filter->columns;

	grouped->source = (struct row_source){ next_grouped, destroy_grouped };
	grouped->data = data;
	grouped->filter = filter;
	grouped->schema = table_schema(filter->table);
	grouped->order = *order;
	for (size_t i = 0; i < order->count; i++)
		stored &= ~(UINT32_C(1) << order->keys[i].column);
	row_store_init(&grouped->store, grouped->schema, stored, memory);
	return &grouped->source;
}
