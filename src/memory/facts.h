// For the code that fills in an access.
#pragma once

#include "trace/memory.h"

#define EMPTY_ACCESS                                                                               \
	((struct memory_access){ .cpu = NO_CPU, .object = NO_OBJECT, .field = NO_FIELD })

// `details` are bits of enum memory_detail, each of which is told once.
static inline void access_tell(struct memory_access *access, uint32_t details, bool are_true)
{
	access->known |= details;
	access->facts |= are_true ? details : 0;
}
