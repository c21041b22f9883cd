// A function's result. A kernel function's may be an error, which is named like a system call's.
#pragma once

#include "base/value.h"

// As `value_put_text`, or `-2 ENOENT (No such file or directory)`.
void call_result_put_text(struct buffer *out, const struct field *field, struct value value);
