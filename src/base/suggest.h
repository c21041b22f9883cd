// Finds the name that a mistyped one was most likely meant to be.
#pragma once

#include <stddef.h>

struct suggestion {
	const char *typed;
	const char *best; // NULL while no name is near enough
	size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *name);
