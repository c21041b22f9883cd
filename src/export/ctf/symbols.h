// Events name a function by an address, which a table in the format of `nm` explains.
#pragma once

#include "base/buffer.h"
#include "trace/reader.h"

// Probed calls are named in their events, so a kernel function is listed only once it is asked for.
struct ctf_symbols {
	const struct trace *trace;
	uint64_t *addresses; // by function; all differ
	bool *is_listed;
	struct buffer table;
};

void ctf_symbols_init(struct ctf_symbols *symbols, const struct trace *trace);
void ctf_symbols_deinit(struct ctf_symbols *symbols);

uint64_t ctf_symbols_address(struct ctf_symbols *symbols, uint32_t function);
