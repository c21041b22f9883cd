// Shows the fields that a user's BPF program emitted.
#pragma once

#include "syscalls/describe.h"

static inline bool capture_is_field(const struct capture *capture)
{
	return capture->slot >= SLOT_NUMBER_FIELD && capture->slot <= SLOT_WORD_FIELD;
}

// `field: 1, other: "text"`
void fields_put(struct buffer *out, struct captures captures);
void fields_visit(struct captures captures, argument_visitor *visit, void *context);
