// What SPE's data source packet means, which each design of CPU decides for itself.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	SPE_SOURCES_MAX = 19
};

struct spe_source {
	bool is_listed;
	uint8_t level; // of enum memory_level
	bool is_modified;
};

struct spe_sources {
	struct spe_source list[SPE_SOURCES_MAX];
	bool tells_modified;
};

// By the CPU's main ID register. NULL if its meanings are not established.
const struct spe_sources *spe_sources_of(uint64_t midr);
