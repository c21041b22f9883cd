// Named, typed values, whatever their source, and how they are written as text and as JSON.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

// The numbers of these two enumerations are part of the trace format.
enum value_kind {
	VALUE_VOID,   // there is no such value
	VALUE_OPAQUE, // of a type that weft does not show
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_BOOL,
	VALUE_CHAR,
	VALUE_FLOAT,
	VALUE_POINTER,
	VALUE_STRING,
	// What a kernel function returns, in which -4095 to -1 is an error.
	VALUE_SIGNED_OR_ERROR,
	VALUE_POINTER_OR_ERROR,
	VALUE_KINDS,
};

enum value_state {
	VALUE_UNKNOWN,
	VALUE_BITS,
	VALUE_TEXT,
	VALUE_TRUNCATED,  // the text is only the string's start
	VALUE_UNREADABLE, // the bits are an address at which nothing could be read
	VALUE_UNREAD,     // the bits are an address that weft was not allowed to read
	VALUE_STATES,
};

struct enumerator {
	uint64_t bits;
	const char *name;
};

struct field {
	const char *name;
	enum value_kind kind;
	uint8_t size; // in bytes, up to 8
	uint32_t enumerator_count;
	struct enumerator *enumerators; // names for some of an integer's values
};

enum {
	RESULT_FIELD = 0,
	FIRST_ARGUMENT_FIELD = 1,
	SIGNATURE_FIELDS_MAX = 256,
	ENUMERATORS_MAX = 4096,
};

// The result is always there, if only as void.
struct signature {
	uint32_t count;
	struct field *fields;
};

struct value {
	enum value_state state;
	uint64_t bits;
	const char *text; // for VALUE_TEXT and VALUE_TRUNCATED, else NULL
};

// Drops the bits beyond the field's size.
uint64_t field_bits(const struct field *field, uint64_t bits);

bool field_is_signed(const struct field *field);
bool field_can_be_error(const struct field *field);
int64_t value_signed(const struct field *field, struct value value);
double value_real(const struct field *field, struct value value);

// The number of the error that the value stands for, such as ENOENT, or 0.
int value_error(const struct field *field, struct value value);

// These two return NULL if there is none. A mark says why a string's value is not its whole text.
const char *value_enumerator(const struct field *field, struct value value);
const char *value_mark(const struct field *field, struct value value);

// For a terminal, much as C writes it, and with its mark.
void value_put_text(struct buffer *out, const struct field *field, struct value value);
void value_put_json(struct buffer *out, const struct field *field, struct value value);
