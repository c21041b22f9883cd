// A word that must be one of a few names.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Leaves `index` alone if the text is none of them.
bool choice_find(const char *text, const char *const *names, size_t count, size_t *index);

// "a, b, c", which the caller frees.
char *choice_list(const char *const *names, size_t count);
