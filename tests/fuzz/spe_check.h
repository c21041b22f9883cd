// Checks the SPE decoder on any bytes.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Returns what is wrong, or NULL. `seed` decides how the bytes are split into pieces.
const char *check_spe(const uint8_t *bytes, size_t size, uint64_t seed);
