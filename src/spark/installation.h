// Finds Spark on this host.
#pragma once

#include "base/error.h"

// Looks in $SPARK_HOME, then in PATH, then for a pyspark that Python can import. The path is
// absolute, and the caller frees it.
struct error *find_spark_submit(char **path);

// Does not follow links, as Spark's scripts find each other by their own paths. The caller frees
// the result.
char *absolute_path(const char *path);
