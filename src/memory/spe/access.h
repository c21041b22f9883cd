// What an SPE record says of an access.
#pragma once

#include "memory/spe/decoder.h"
#include "memory/spe/sources.h"
#include "trace/memory.h"

// False if it is no load, store or branch. Without `sources`, the events alone tell the level.
// The caller sets `cpu` and `sampler`.
bool spe_access(const struct spe_record *record, const struct spe_sources *sources,
		struct memory_access *access);
