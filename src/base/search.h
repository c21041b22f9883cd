// Binary search for the place where a condition stops being true.
#pragma once

#include <stddef.h>

// Yields how many items at the front meet `condition`, in which `item` points at one of them.
// All that meet it must come before all that do not.
#define COUNT_LEADING(item, items, count, condition)                                               \
	({                                                                                         \
		size_t item##_low = 0, item##_high = (count);                                      \
		while (item##_low < item##_high) {                                                 \
			size_t item##_middle = item##_low + (item##_high - item##_low) / 2;        \
			__auto_type(item) = &(items)[item##_middle];                               \
			if (condition)                                                             \
				item##_low = item##_middle + 1;                                    \
			else                                                                       \
				item##_high = item##_middle;                                       \
		}                                                                                  \
		item##_low;                                                                        \
	})

#define VECTOR_COUNT_LEADING(item, vector, condition)                                              \
	COUNT_LEADING(item, (vector)->items, (vector)->count, condition)
