#include "sql/plan.h"

#include <math.h>

#include "base/memory.h"

// Guesses, which need only put joins in the right order.
#define ROWS_WITH_TIMES 1e7
#define ROWS_WITHOUT_TIMES 10.0
#define THREADS 20.0
#define ROWS_FOR_A_NAME 30.0
#define COST_FOR_A_NAME 5.0
#define ROWS_FOR_A_LIMIT 30.0
#define ROWS_FOR_A_MOMENT 1e4

// A list makes a scan for each of its values.
static bool is_list(sqlite3_index_info *info, int index)
{
#if SQLITE_VERSION_NUMBER >= 3038000
	return sqlite3_vtab_in(info, index, -1);
#else
	return false;
#endif
}

static bool wants_groups(sqlite3_index_info *info)
{
#if SQLITE_VERSION_NUMBER >= 3038000
	return sqlite3_vtab_distinct(info) != 0;
#else
	return false;
#endif
}

static bool is_limit(unsigned op)
{
	return op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE ||
	       op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE;
}

// By what factor the condition shrinks the rows and the work, or 0 if a scan cannot use it.
struct gain {
	double rows, cost;
};

static struct gain gain_of(const struct table_schema *schema, size_t trace_count,
			   sqlite3_index_info *info, int index)
{
	const struct sqlite3_index_constraint *condition = &info->aConstraint[index];
	unsigned column = (unsigned)condition->iColumn;
	bool is_time = column && column == schema->time_column;

	if (!condition->usable || column >= schema->column_count)
		return (struct gain){ 0 };
	if (is_time && is_limit(condition->op))
		return (struct gain){ ROWS_FOR_A_LIMIT, ROWS_FOR_A_LIMIT };
	if (condition->op != SQLITE_INDEX_CONSTRAINT_EQ)
		return (struct gain){ 0 };
	if (is_time)
		return (struct gain){ ROWS_FOR_A_MOMENT, ROWS_FOR_A_MOMENT };
	if (schema != table_schema(TABLE_TRACES) && (column == COLUMN_PID || column == COLUMN_TID))
		return column == COLUMN_TID ? (struct gain){ THREADS, THREADS }
					    : (struct gain){ 2, 2 };
	if (sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY") != 0)
		return (struct gain){ 0 };
	if (column == COLUMN_TRACE)
		return (struct gain){ (double)trace_count, (double)trace_count };
	if (column == schema->name_column && !is_list(info, index))
		return (struct gain){ ROWS_FOR_A_NAME, COST_FOR_A_NAME };
	return (struct gain){ 0 };
}

static struct group_order choose_order(const struct table_schema *schema, uint32_t columns,
				       sqlite3_index_info *info)
{
	struct group_order order = { 0 };

	if (!wants_groups(info) || info->nOrderBy > GROUP_KEYS_MAX)
		return order;
	for (; order.count < info->nOrderBy; order.count++) {
		const struct sqlite3_index_orderby *term = &info->aOrderBy[order.count];

		order.keys[order.count].column = (uint8_t)term->iColumn;
		order.keys[order.count].descends = term->desc;
	}
	return grouping_is_possible(schema, columns, &order) ? order : (struct group_order){ 0 };
}

// SQLite copies and prints it as text, so it is hexadecimal.
static char *plan_to_text(const struct plan *plan)
{
	sqlite3_str *text = sqlite3_str_new(NULL);

	for (size_t i = 0; i < sizeof(*plan); i++)
		sqlite3_str_appendf(text, "%02x", ((const uint8_t *)plan)[i]);
	return sqlite3_str_finish(text);
}

static unsigned digit_value(char digit)
{
	return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

struct plan plan_from_text(const char *text)
{
	struct plan plan;

	for (size_t i = 0; i < sizeof(plan); i++, text += 2)
		((uint8_t *)&plan)[i] = (uint8_t)(digit_value(text[0]) << 4 | digit_value(text[1]));
	return plan;
}

void plan_choose(const struct table_schema *schema, size_t trace_count, sqlite3_index_info *info)
{
	double rows =
		(double)trace_count * (schema->time_column ? ROWS_WITH_TIMES : ROWS_WITHOUT_TIMES);
	double cost = rows;
	struct plan plan;
	int count = 0;

	memset(&plan, 0, sizeof(plan));
	for (int i = 0; i < info->nConstraint && count < PLAN_CONDITIONS_MAX; i++) {
		struct gain gain = gain_of(schema, trace_count, info, i);

		if (gain.rows == 0)
			continue;
		rows /= gain.rows;
		cost /= gain.cost;
		plan.conditions[count].column = (uint8_t)info->aConstraint[i].iColumn;
		plan.conditions[count].op = info->aConstraint[i].op;
		info->aConstraintUsage[i].argvIndex = ++count;
	}
	plan.columns = (uint32_t)info->colUsed & ((UINT32_C(1) << schema->column_count) - 1);
	plan.order = choose_order(schema, plan.columns, info);
	info->orderByConsumed = plan.order.count > 0;
	info->estimatedRows = (sqlite3_int64)rows + 1;
	info->estimatedCost = cost + ROWS_WITHOUT_TIMES;
	info->idxStr = plan_to_text(&plan);
	info->needToFreeIdxStr = true;
}

static int64_t clamp_to_integer(double real)
{
	if (real >= 0x1p63)
		return INT64_MAX;
	return real <= -0x1p63 ? INT64_MIN : (int64_t)real;
}

// The integers next to a number, which are the same if it is one.
struct neighbours {
	int64_t below, above;
};

// Text counts as a number if it reads as one, as it does when it is compared with an integer
// column.
static bool read_number(sqlite3_value *value, struct neighbours *number)
{
	sqlite3_value *copy = sqlite3_value_dup(value);
	int type = copy ? sqlite3_value_numeric_type(copy) : SQLITE_NULL;

	if (type == SQLITE_INTEGER)
		number->below = number->above = sqlite3_value_int64(copy);
	else if (type == SQLITE_FLOAT)
		*number = (struct neighbours){ clamp_to_integer(floor(sqlite3_value_double(copy))),
					       clamp_to_integer(ceil(sqlite3_value_double(copy))) };
	sqlite3_value_free(copy);
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void narrow_times(struct row_filter *filter, unsigned op, struct neighbours number)
{
	int64_t earliest = INT64_MIN, latest = INT64_MAX;

	if (op == SQLITE_INDEX_CONSTRAINT_GT)
		earliest = number.below + (number.below < INT64_MAX);
	else if (op == SQLITE_INDEX_CONSTRAINT_LT)
		latest = number.above - (number.above > INT64_MIN);
	if (op == SQLITE_INDEX_CONSTRAINT_GE || op == SQLITE_INDEX_CONSTRAINT_EQ)
		earliest = number.above;
	if (op == SQLITE_INDEX_CONSTRAINT_LE || op == SQLITE_INDEX_CONSTRAINT_EQ)
		latest = number.below;
	filter->earliest = earliest > filter->earliest ? earliest : filter->earliest;
	filter->latest = latest < filter->latest ? latest : filter->latest;
}

static void narrow_text(char **wanted, sqlite3_value *value)
{
	if (!*wanted && sqlite3_value_type(value) == SQLITE_TEXT && sqlite3_value_text(value))
		*wanted = xstrdup((const char *)sqlite3_value_text(value));
}

static void narrow(struct row_filter *filter, unsigned column, unsigned op, sqlite3_value *value)
{
	const struct table_schema *schema = table_schema(filter->table);
	struct neighbours number = { 0 };

	if (sqlite3_value_type(value) == SQLITE_NULL) {
		filter->earliest = INT64_MAX;
		filter->latest = INT64_MIN;
	} else if (schema->columns[column].type == TYPE_NAME) {
		narrow_text(column == COLUMN_TRACE ? &filter->trace : &filter->name, value);
	} else if (!read_number(value, &number)) {
		return;
	} else if (column == schema->time_column) {
		narrow_times(filter, op, number);
	} else if (column == COLUMN_PID) {
		filter->has_pid = true;
		filter->pid = number.below;
	} else {
		filter->has_tid = true;
		filter->tid = number.below;
	}
}

struct row_filter plan_filter(const struct plan *plan, enum table_id table, sqlite3_value **values,
			      int count)
{
	struct row_filter filter = { table, plan->columns, INT64_MIN, INT64_MAX };

	for (int i = 0; i < count; i++)
		narrow(&filter, plan->conditions[i].column, plan->conditions[i].op, values[i]);
	return filter;
}
