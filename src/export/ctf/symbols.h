// Events name a user function by an address, which a table in the format of `nm` explains.
#pragma once

#include "base/buffer.h"
#include "trace/reader.h"

// Returns a different address for each function, and puts the table. The caller frees the result.
uint64_t *ctf_symbols_assign(const struct trace *trace, struct buffer *table);
