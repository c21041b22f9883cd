#include "base/vector.h"

#include <string.h>

#include "base/memory.h"

#define LEAST_CAPACITY 8

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = *capacity ? *capacity * 2 : LEAST_CAPACITY;

	if (grown < wanted)
		grown = wanted;

	char *bytes = xreallocarray(items, grown, item_size);

	memset(bytes + *capacity * item_size, 0, (grown - *capacity) * item_size);
	*capacity = grown;
	return bytes;
}
