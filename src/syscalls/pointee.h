// Shows what a pointer argument led to, or its address where that was not captured.
#pragma once

#include "syscalls/argument.h"

void put_pointee(struct buffer *out, const struct call_view *view, const struct argument *argument);
