// Errors are values: a function that can fail returns NULL, or an error that the caller owns.
#pragma once

#include <stdio.h>

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

struct error {
	char *message; // what failed, and on what
	char *remedy;  // what the user can do, or NULL
	int errnum;    // the errno behind it, or 0
};

#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *try_error = (call);                                                  \
		if (try_error)                                                                     \
			return try_error;                                                          \
	} while (0)

__attribute__((returns_nonnull)) struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2);

// Appends ": " and the text of the current errno.
__attribute__((returns_nonnull)) struct error *error_errno(const char *format, ...)
	PRINTF_LIKE(1, 2);

// These two amend `error` and return it. NULL passes through. The context goes in front, followed
// by ": "; a remedy replaces an earlier one.
struct error *error_context(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
struct error *error_remedy(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

// Returns the first that is not NULL, and frees the other.
struct error *error_first(struct error *first, struct error *second);

// Prints "weft: MESSAGE" and the remedy to stderr, control characters escaped, and frees `error`.
void error_report(struct error *error);

// NULL is allowed.
void error_free(struct error *error);

// Prints one "weft: ..." line to stderr, control characters escaped.
void notice(const char *format, ...) PRINTF_LIKE(1, 2);
