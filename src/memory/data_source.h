// The word in which the kernel tells where a sampled access found its data: perf's data_src.
#pragma once

#include "trace/memory.h"

// MEMORY_OP_UNKNOWN if it is neither a load nor a store, or the word does not say.
enum memory_op data_source_op(uint64_t word);

// Sets `data_source`, `op`, `level` and the facts.
void data_source_describe(uint64_t word, enum memory_route route, struct memory_access *access);
