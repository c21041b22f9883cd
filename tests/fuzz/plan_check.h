// Opens and plans any bytes as an ELF file, and aborts if the plan is unsound.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

// Returns an anonymous file.
int file_holding(const uint8_t *bytes, size_t size);

// The file is called "sample", and no path that it names is opened.
struct error *plan_bytes(const uint8_t *bytes, size_t size, size_t *function_count);
