#pragma once

// Returns a C++ or Rust symbol's readable name, which the caller frees, or NULL for any other.
char *demangle(const char *symbol);
