// GLOB[@MODULE], as -F and -N take it, for the recorder and the readers alike.
#pragma once

#include <stdbool.h>

struct pattern {
	char *function;
	char *module; // or NULL
};

void pattern_init(struct pattern *pattern, const char *text);
void pattern_deinit(struct pattern *pattern);

// Whether its GLOB has no wildcard outside a list of parameters.
bool pattern_is_exact(const struct pattern *pattern);

// A function matches by its demangled name, with or without parameters, return type, template
// arguments, anonymous namespaces and a clone's
// suffix (".isra.0"), or by its symbol, which may be NULL. A name also matches itself literally.
bool pattern_matches_function(const struct pattern *pattern, const char *name, const char *symbol);

// ".so" and the version may be left out: "libc" matches "libc.so.6" and "libc-2.31.so", and not
// "libcrypto.so.3". A pattern with no module matches every one.
bool pattern_matches_module(const struct pattern *pattern, const char *file_name);

// Turns "f.isra.0" or "f(int) [clone .cold]" into the name that the source has.
void cut_clone_suffix(char *name);
