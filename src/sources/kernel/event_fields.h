// Decodes a user's event by the types in their object's BTF.
#pragma once

#include <bpf/btf.h>

#include "base/buffer.h"

// Appends a capture for each field, and returns the name of the type. Whatever does not fit in
// `size` bytes is left out.
const char *decode_event_fields(struct buffer *fields, const struct btf *types, uint32_t type,
				const uint8_t *bytes, size_t size);
