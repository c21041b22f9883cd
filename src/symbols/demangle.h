#pragma once

// Returns a C++ or Rust symbol's readable name, which the caller frees, or NULL for any other.
// A name of more than 16 KiB counts as unreadable.
char *demangle(const char *symbol);
