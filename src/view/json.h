// Writes one answer, and puts in its commas. A `key` is NULL for an array's element, and needs no
// escaping.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/map.h"
#include "trace/reader.h"

// All zeroes is the empty answer.
struct json {
	struct buffer text;
	bool follows_value;
	struct map mentioned; // functions
};

void json_deinit(struct json *json);

// `bracket` is that of an object or an array.
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

void json_null(struct json *json, const char *key);
void json_flag(struct json *json, const char *key, bool flag);
void json_number(struct json *json, const char *key, uint64_t number);
void json_number_if(struct json *json, const char *key, bool known, uint64_t number);
void json_signed(struct json *json, const char *key, int64_t number);
void json_string(struct json *json, const char *key, const char *text); // which may be NULL

// Writes one or more elements of an array.
void json_numbers(struct json *json, const int64_t *numbers, size_t count);

// Writes the number, and remembers it for `json_list_functions`.
void json_function(struct json *json, const char *key, uint32_t function);
void json_mention(struct json *json, uint32_t function);

// Writes the member "functions", or one member of that.
void json_list_functions(struct json *json, const struct trace *trace);
void json_describe_function(struct json *json, const struct trace *trace, uint32_t number);

// Writes a whole answer, and frees `error`.
void json_error(struct json *json, struct error *error);
