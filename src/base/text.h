// Writes untrusted names and paths so that they stay text wherever they land.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

// For terminals: control characters (C0, C1, bidirectional overrides) and invalid UTF-8 become
// backslash escapes. The caller frees the result.
char *text_printable(const char *text);

// A JSON string with its quotes, or `null` for NULL. It is always valid UTF-8.
char *text_json(const char *text);
void text_write_json(FILE *out, const char *text);

// One CSV field, quoted where needed, which no spreadsheet takes for a formula.
void text_write_csv(FILE *out, const char *text);

// False for NULL.
bool starts_with(const char *text, const char *start);
