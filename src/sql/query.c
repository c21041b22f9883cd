#include "sql/query.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "sql/percentile.h"
#include "sql/virtual_table.h"

struct query {
	struct query_data data;
	sqlite3 *database;
	sqlite3_stmt *statement;
	const char *sql;
};

static void query_deinit(struct query *query)
{
	sqlite3_finalize(query->statement);
	sqlite3_close(query->database);
	query_data_deinit(&query->data);
}

static struct error *list_tables(struct error *error)
{
	CLEANUP(buffer_deinit) struct buffer list = { 0 };

	for (enum table_id table = 0; table < TABLES; table++) {
		buffer_put_text(&list, table ? ", " : "");
		buffer_put_text(&list, table_schema(table)->name);
	}
	buffer_put_u8(&list, '\0');
	return error_remedy(error, "the tables are %s", (const char *)list.bytes);
}

// Of the tables whose names are anywhere in the query.
static struct error *list_columns(struct error *error, const char *sql)
{
	CLEANUP(buffer_deinit) struct buffer list = { 0 };

	for (enum table_id table = 0; table < TABLES; table++) {
		const struct table_schema *schema = table_schema(table);

		if (!strcasestr(sql, schema->name))
			continue;
		buffer_put_text(&list, list.size ? "; " : "");
		buffer_put_text(&list, schema->name);
		for (unsigned i = 0; i < schema->column_count; i++) {
			buffer_put_text(&list, i ? ", " : " has ");
			buffer_put_text(&list, schema->columns[i].name);
		}
	}
	if (!list.size)
		return list_tables(error);
	buffer_put_u8(&list, '\0');
	return error_remedy(error, "%s", (const char *)list.bytes);
}

static struct error *refuse_change(void)
{
	return error_remedy(error_new("the query does more than read the traces"),
			    "use SELECT, perhaps after WITH");
}

static struct error *explain_failure(struct query *query)
{
	const char *message = sqlite3_errmsg(query->database);
	int code = sqlite3_errcode(query->database);

	if (query->data.failure)
		return TAKE(query->data.failure);
	if (code == SQLITE_AUTH || strstr(sqlite3_errmsg(query->database), "may not be modified"))
		return refuse_change();

	struct error *error = error_new("the query failed: %s", message);

	if (starts_with(message, "no such table"))
		return list_tables(error);
	if (starts_with(message, "no such column"))
		return list_columns(error, query->sql);
	if (code == SQLITE_FULL || code == SQLITE_CANTOPEN || code == SQLITE_IOERR)
		return error_remedy(error, "a large sort needs room in TMPDIR, which is /var/tmp "
					   "by default");
	return error_remedy(error, "'man weft-sql' has the tables and examples");
}

// Statements that write are refused once they are compiled. These would pass for reading.
static int authorize(void *context, int action, const char *first, const char *second,
		     const char *database, const char *trigger)
{
	if (action == SQLITE_PRAGMA)
		return sqlite3_stricmp(first, "table_info") == 0 ? SQLITE_OK : SQLITE_DENY;
	if (action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
	    action == SQLITE_SAVEPOINT)
		return SQLITE_DENY;
	return SQLITE_OK;
}

static struct error *open_database(struct query *query)
{
	if (sqlite3_open_v2(":memory:", &query->database,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
	    virtual_tables_create(query->database, &query->data) != SQLITE_OK ||
	    percentile_register(query->database) != SQLITE_OK)
		return error_new("cannot start SQLite: %s", sqlite3_errmsg(query->database));
	sqlite3_db_config(query->database, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
	sqlite3_db_config(query->database, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
	sqlite3_limit(query->database, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_set_authorizer(query->database, authorize, NULL);
	return NULL;
}

// Semicolons, spaces and comments are none.
static bool has_statement(sqlite3 *database, const char *sql)
{
	sqlite3_stmt *statement = NULL;
	bool found =
		sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK || statement;

	sqlite3_finalize(statement);
	return found;
}

static struct error *compile(struct query *query)
{
	const char *rest;

	if (sqlite3_prepare_v2(query->database, query->sql, -1, &query->statement, &rest) !=
	    SQLITE_OK)
		return explain_failure(query);
	if (!query->statement)
		return error_remedy(error_new("the query is empty"),
				    "try 'SELECT name, count(*) FROM calls GROUP BY name'");
	if (!sqlite3_stmt_readonly(query->statement) || !sqlite3_column_count(query->statement))
		return refuse_change();
	if (has_statement(query->database, rest))
		return error_remedy(error_new("the query has more than one statement"),
				    "run them one at a time, or join them with UNION ALL");
	if (sqlite3_bind_parameter_count(query->statement))
		return error_remedy(error_new("the query has a parameter, which nothing sets"),
				    "write the value into the query");
	return NULL;
}

static struct result_cell read_cell(sqlite3_stmt *statement, int column)
{
	int type = sqlite3_column_type(statement, column);

	if (type == SQLITE_NULL)
		return (struct result_cell){ RESULT_NULL };
	if (type == SQLITE_INTEGER)
		return (struct result_cell){ RESULT_INTEGER,
					     .integer = sqlite3_column_int64(statement, column) };
	if (type == SQLITE_FLOAT)
		return (struct result_cell){ RESULT_REAL,
					     .real = sqlite3_column_double(statement, column) };

	const char *bytes = sqlite3_column_blob(statement, column);

	return (struct result_cell){
		type == SQLITE_TEXT ? RESULT_TEXT : RESULT_BLOB,
		.bytes = bytes ? bytes : "",
		.size = bytes ? (size_t)sqlite3_column_bytes(statement, column) : 0,
	};
}

static struct error *deliver(struct query *query, const struct result_listener *listener)
{
	int count = sqlite3_column_count(query->statement), result;
	AUTO_FREE const char **names = xcalloc((size_t)count, sizeof(*names));
	AUTO_FREE struct result_cell *cells = xcalloc((size_t)count, sizeof(*cells));

	for (int i = 0; i < count; i++)
		names[i] = sqlite3_column_name(query->statement, i) ?: "";
	TRY(listener->columns(listener->context, names, (size_t)count));
	while ((result = sqlite3_step(query->statement)) == SQLITE_ROW) {
		for (int i = 0; i < count; i++)
			cells[i] = read_cell(query->statement, i);
		TRY(listener->row(listener->context, cells, (size_t)count));
	}
	return result == SQLITE_DONE ? NULL : explain_failure(query);
}

struct error *query_run(const char *sql, struct trace_set *traces,
			const struct selection *selection, const struct result_listener *listener)
{
	CLEANUP(query_deinit) struct query query = { .data = { traces, selection }, .sql = sql };

	TRY(open_database(&query));
	TRY(compile(&query));
	return deliver(&query, listener);
}
