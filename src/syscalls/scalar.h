// Shows values that fit in a register.
#pragma once

#include "syscalls/type.h"

// Only as many bits of `value` count as the type has.
void put_scalar(struct buffer *out, const struct type *type, unsigned abi, uint64_t value);
