// The fields of samples; see `struct kernel_kind`. A chunk's stacks form a tree, so a sample names
// the longest outer part that an earlier one defined, and lists only the frames beyond that.
#pragma once

#include "trace/file/kernel_kinds.h"

void sample_encode(struct kernel_draft *draft, const struct event *event);
void sample_encoder_destroy(void *state);

struct error *sample_decode(struct kernel_chunk *loaded, struct event *event);
size_t sample_decoder_size(const struct chunk_header *header);
