// Reads untrusted bytes. Every read is bounds-checked, and errors say where the input went bad.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct cursor {
	const uint8_t *start, *next, *end;
	const char *what; // names the input in errors
};

static inline struct cursor cursor_over(const void *bytes, size_t size, const char *what)
{
	const uint8_t *start = bytes;

	return (struct cursor){ start, start, size ? start + size : start, what };
}

static inline size_t cursor_left(const struct cursor *in)
{
	return (size_t)(in->end - in->next);
}

static inline size_t cursor_offset(const struct cursor *in)
{
	return (size_t)(in->next - in->start);
}

__attribute__((returns_nonnull)) struct error *cursor_error(const struct cursor *in,
							    const char *format, ...)
	PRINTF_LIKE(2, 3);

struct error *cursor_u8(struct cursor *in, uint8_t *value);
struct error *cursor_u16(struct cursor *in, uint16_t *value);
struct error *cursor_u32(struct cursor *in, uint32_t *value);
struct error *cursor_u64(struct cursor *in, uint64_t *value);
struct error *cursor_uleb(struct cursor *in, uint64_t *value);
struct error *cursor_sleb(struct cursor *in, int64_t *value);
struct error *cursor_skip(struct cursor *in, uint64_t size);

// `cursor_uleb` for a number that has a limit.
struct error *cursor_uleb_at_most(struct cursor *in, uint64_t most, uint64_t *value);
struct error *cursor_uleb32_at_most(struct cursor *in, uint32_t most, uint32_t *value);

// These two return pointers into the input.
struct error *cursor_bytes(struct cursor *in, uint64_t size, const uint8_t **bytes);
struct error *cursor_string(struct cursor *in, const char **text);
