// The aggregate percentile(X, PERCENT), which gives what `weft report` gives.
#pragma once

#include <sqlite3.h>

// Returns SQLite's result code.
int percentile_register(sqlite3 *database);
