// Allocation that cannot fail. Sizes that come from input are checked before they get here.
#pragma once

#include <stdarg.h>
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
ALLOCATES char *xvasprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

// In a printf-like function, yields the formatted text, which the caller frees.
#define FORMAT_ARGUMENTS(format)                                                                   \
	({                                                                                         \
		va_list format_arguments;                                                          \
		va_start(format_arguments, format);                                                \
		char *formatted = xvasprintf(format, format_arguments);                            \
		va_end(format_arguments);                                                          \
		formatted;                                                                         \
	})
