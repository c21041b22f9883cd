#include "sql/percentile.h"

#include <stdbool.h>
#include <stddef.h>

#include "analysis/distribution.h"

struct percentile {
	struct distribution values;
	unsigned percent;
};

static bool is_within(sqlite3_value *value, int64_t most)
{
	return sqlite3_value_type(value) == SQLITE_INTEGER && sqlite3_value_int64(value) >= 0 &&
	       sqlite3_value_int64(value) <= most;
}

static void add_value(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct percentile *state = sqlite3_aggregate_context(context, sizeof(*state));

	if (!state) {
		sqlite3_result_error_nomem(context);
	} else if (!is_within(arguments[1], 100)) {
		sqlite3_result_error(context,
				     "percentile(X, P) needs a whole P from 0 to 100, as in "
				     "percentile(X, 99)",
				     -1);
	} else if (is_within(arguments[0], INT64_MAX)) {
		state->percent = (unsigned)sqlite3_value_int(arguments[1]);
		distribution_add(&state->values, (uint64_t)sqlite3_value_int64(arguments[0]));
	} else if (sqlite3_value_type(arguments[0]) != SQLITE_NULL) {
		sqlite3_result_error(context, "percentile(X, P) needs a whole X of 0 or more", -1);
	}
}

static void finish(sqlite3_context *context)
{
	struct percentile *state = sqlite3_aggregate_context(context, 0);

	if (!state || !state->values.count)
		return;
	sqlite3_result_int64(context,
			     (int64_t)distribution_percentile(&state->values, state->percent));
	distribution_deinit(&state->values);
}

int percentile_register(sqlite3 *database)
{
	return sqlite3_create_function(database, "percentile", 2,
				       SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, NULL, add_value,
				       finish);
}
