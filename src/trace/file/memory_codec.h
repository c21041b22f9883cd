// The fields of memory and branches chunks.
#pragma once

#include "trace/file/kernel_kinds.h"

void memory_encode(struct kernel_draft *draft, const struct event *event);
struct error *memory_skim(struct kernel_chunk *loaded);
struct error *memory_decode(struct kernel_chunk *loaded, struct event *event);
size_t memory_decoder_size(const struct chunk_header *header);
