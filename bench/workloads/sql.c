// sql ROWS [DATABASE]: fills a SQLite table, then calls run_query 201 times. Call 138
// cannot use the index, so it alone calls sqlite3BtreeNext about ROWS times.
#include <stdlib.h>

#include "sqlite3.h"
#include "workload.h"

static sqlite3 *db;

static sqlite3_stmt *prepare(const char *text)
{
	sqlite3_stmt *statement;

	if (sqlite3_prepare_v2(db, text, -1, &statement, NULL))
		abort();
	return statement;
}

TRACED long run_query(const char *text)
{
	sqlite3_stmt *query = prepare(text);
	long sum = 0;

	while (sqlite3_step(query) == SQLITE_ROW)
		sum += sqlite3_column_int64(query, 0);
	sqlite3_finalize(query);
	return sum;
}

TRACED void fill(int rows)
{
	sqlite3_exec(db,
		     "create table t(id integer primary key, k int, s text);"
		     "create index by_k on t(k); begin",
		     NULL, NULL, NULL);
	sqlite3_stmt *insert =
		prepare("insert into t values(?1, ?1 * 7919 % 100003, printf('row %d', ?1))");

	for (int id = 0; id < rows; id++) {
		sqlite3_bind_int(insert, 1, id);
		sqlite3_step(insert);
		sqlite3_reset(insert);
	}
	sqlite3_finalize(insert);
	sqlite3_exec(db, "commit", NULL, NULL, NULL);
}

int main(int argc, char **argv)
{
	long sum = 0, start = now_ns();
	char text[100];

	sqlite3_open(argc > 2 ? argv[2] : ":memory:", &db);
	fill(number_argument(argc, argv, 1, 20000));
	for (int call = 1; call <= 200; call++) {
		snprintf(text, sizeof(text), "select id, s from t where k%s = %d",
			 call == 138 ? " + 0" : "", call * 31);
		sum += run_query(text);
	}
	sum += run_query(
		"select count(*), max(s) from t where id < 500 group by k % 100 order by 2");
	sqlite3_close(db);
	return finish(sum, start);
}
