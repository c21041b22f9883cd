// The table `calls`, for those who look into its rows.
#pragma once

#include "tables/tables.h"

enum {
	CALLS_NAME = COLUMN_TID + 1,
	CALLS_MODULE,
	CALLS_DEPTH,
	CALLS_START,
	CALLS_DURATION,
	CALLS_SELF,
	CALLS_END,
	CALLS_CALLER,
	CALLS_HOW,
	CALLS_RESUMED,
	CALLS_IN_PROGRESS,
	CALLS_OUTERMOST,
	CALLS_EARLIER,
	CALLS_KERNEL,
};

static inline bool calls_may_leap(const struct row_request *request)
{
	return request->may_leap && !selection_filters_calls(request->selection);
}
