// Keeps one copy of each text, and numbers them from 0. All zeroes is the empty set.
#pragma once

#include "base/map.h"
#include "base/vector.h"

#define NO_TEXT UINT32_MAX

struct text_set {
	VECTOR(char *) texts;
	struct map numbers; // from a text's hash, or the next free number, to its index plus 1
};

// Returns the text's number, which for a new one is the count before the call.
uint32_t text_set_add(struct text_set *set, const char *text);

// NO_TEXT if it is absent.
uint32_t text_set_find(const struct text_set *set, const char *text);

void text_set_deinit(struct text_set *set);
