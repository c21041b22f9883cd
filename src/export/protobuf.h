// Appends fields in the protocol buffer wire format.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

// For every integer type but the zigzag and fixed ones, and for booleans and enumerations.
// A negative value converts to what the format expects.
void protobuf_put_number(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_put_fixed64(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_put_double(struct buffer *out, uint32_t field, double value);

// Decoders refuse invalid UTF-8 and viewers print what they read, so the text is made printable.
// NULL leaves the field out.
void protobuf_put_text(struct buffer *out, uint32_t field, const char *text);

// For text of weft's own, which is printable already.
void protobuf_put_word(struct buffer *out, uint32_t field, const char *word);

// What is appended between these two becomes one field: a message, or packed numbers written with
// `buffer_put_uleb`. They nest.
size_t protobuf_begin(struct buffer *out, uint32_t field);
void protobuf_end(struct buffer *out, size_t begun);
