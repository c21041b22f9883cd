// Shows an error as `ENOENT (No such file or directory)`.
#pragma once

#include "base/buffer.h"

void put_error_number(struct buffer *out, int number);
