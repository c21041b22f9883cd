// A growable array of any type. All zeroes is the empty vector.
#pragma once

#include <stdlib.h>
#include <string.h>

#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

// Returns `items` with room for `wanted`. The added room is zeroed.
__attribute__((returns_nonnull)) void *vector_grow(void *items, size_t *capacity, size_t wanted,
						   size_t item_size);

#define VECTOR_RESERVE(vector, wanted)                                                             \
	(!(vector)->items || (wanted) > (vector)->capacity                                         \
		 ? (void)((vector)->items = vector_grow((vector)->items, &(vector)->capacity,      \
							(wanted), sizeof(*(vector)->items)))       \
		 : (void)0)

// Appends a value, and yields a pointer to the stored copy.
#define VECTOR_PUSH(vector, ...)                                                                   \
	({                                                                                         \
		VECTOR_RESERVE(vector, (vector)->count + 1);                                       \
		(vector)->items[(vector)->count] = (__VA_ARGS__);                                  \
		&(vector)->items[(vector)->count++];                                               \
	})

// Puts a value before the one at `index`, and yields a pointer to the stored copy.
#define VECTOR_INSERT(vector, index, ...)                                                          \
	({                                                                                         \
		__auto_type inserted = (__VA_ARGS__);                                              \
		VECTOR_RESERVE(vector, (vector)->count + 1);                                       \
		__auto_type opened = (vector)->items + (index);                                    \
		memmove(opened + 1, opened, ((vector)->count++ - (index)) * sizeof(*opened));      \
		*opened = inserted;                                                                \
		opened;                                                                            \
	})

#define VECTOR_LAST(vector) (&(vector)->items[(vector)->count - 1])

#define VECTOR_FOR_EACH(item, vector)                                                              \
	for (__auto_type(item) = (vector)->items;                                                  \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define VECTOR_SORT(vector, compare)                                                               \
	((vector)->count                                                                           \
		 ? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare)      \
		 : (void)0)

// In a sorted vector. `compare` takes the key and an item.
#define VECTOR_SEARCH(vector, key, compare)                                                        \
	((vector)->count ? bsearch(key, (vector)->items, (vector)->count,                          \
				   sizeof(*(vector)->items), compare)                              \
			 : NULL)

#define VECTOR_DEINIT(vector)                                                                      \
	(free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)
