// Encodes stubs, and the edits that lead to them.
#pragma once

#include "patch/plan.h"
#include "patch/sites.h"

// Appends to `stubs`, whose first byte lies at the placement's `stub_address`.
void assemble_stub(struct buffer *stubs, const struct patch_placement *placement,
		   const struct site_list *list, const struct site *site);

// A jump to `stub` that fills the `size` bytes at `address`.
void assemble_detour(struct buffer *out, uint64_t address, uint32_t size, uint64_t stub);

// The new target must be in reach of the branch's own encoding.
void assemble_redirection(struct buffer *out, const struct redirection *redirection);
