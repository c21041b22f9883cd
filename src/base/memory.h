// Allocation that cannot fail. Sizes that come from input are checked before they get here.
#pragma once

#include <stddef.h>

#include "base/error.h"

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

ALLOCATES void *xmalloc(size_t size);
ALLOCATES void *xcalloc(size_t count, size_t size);
ALLOCATES void *xreallocarray(void *old, size_t count, size_t size);
ALLOCATES char *xstrdup(const char *text);
ALLOCATES char *xstrndup(const char *text, size_t length);
ALLOCATES char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
