// Shows the traces' tables to SQLite.
#pragma once

#include <sqlite3.h>

#include "sql/source.h"

// `data` must outlive the database. Returns SQLite's result code.
int virtual_tables_create(sqlite3 *database, struct query_data *data);
