#include "spark/spark.h"

#include <string.h>

#define SCHEME "spark://"

bool spark_is_master(const char *engine)
{
	return strncmp(engine, SCHEME, strlen(SCHEME)) == 0;
}

struct error *spark_run(const struct spark_query *query, const struct spark_listener *listener)
{
	return error_new("this build cannot reach %s: it has no Spark driver", query->master);
}
