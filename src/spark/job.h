// Puts the driver, and the job that it is to do, into a folder.
#pragma once

#include "spark/spark.h"

#define DRIVER_MAIN "weft_driver.py"
#define DRIVER_MODULES "weft_answer.py,weft_tasks.py"

// A trace that is not there is told to the listener and left out. It is an error if none is left.
struct error *job_write(const char *folder, const struct spark_query *query,
			const struct spark_listener *listener);
