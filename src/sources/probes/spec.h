// The syntax of -k: [NAME=]GLOB[@MODULE], [NAME=]SYMBOL+OFFSET[@MODULE] or [NAME=]0xADDRESS.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
	PROBE_SPEC_LENGTH_MAX = 1024,
	PROBE_NAME_LENGTH_MAX = 128,
};

struct probe_spec {
	const char *text; // as typed
	char *name;       // or NULL
	char *function;   // NULL for an address
	char *module;     // or NULL
	uint64_t number;  // the offset, or the address
	bool is_glob;
};

// `text` must outlive the spec, which needs `probe_spec_deinit` after an error too.
struct error *probe_spec_init(struct probe_spec *spec, const char *text);
void probe_spec_deinit(struct probe_spec *spec);
