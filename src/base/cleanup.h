// Scope guards: a variable marked with one is released when it goes out of scope.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Calls `function(&variable)`, so any `_deinit` function serves. clang does not take that for a
// use.
#define CLEANUP(function) __attribute__((cleanup(function), unused))

#define AUTO_FREE CLEANUP(cleanup_free)
#define AUTO_CLOSE CLEANUP(cleanup_close)
#define AUTO_FCLOSE CLEANUP(cleanup_fclose)

// Lets `AUTO_DESTROY(type) struct type *pointer` call `type_destroy`.
#define DEFINE_AUTO_DESTROY(type)                                                                  \
	static inline void type##_cleanup(struct type **pointer)                                   \
	{                                                                                          \
		if (*pointer)                                                                      \
			type##_destroy(*pointer);                                                  \
	}
#define AUTO_DESTROY(type) CLEANUP(type##_cleanup)

// Moves a pointer or a descriptor out of its guard.
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__auto_type taken = (pointer);                                                     \
		(pointer) = NULL;                                                                  \
		taken;                                                                             \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void cleanup_fclose(FILE **file)
{
	if (*file)
		fclose(*file);
}
