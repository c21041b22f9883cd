// Encodes stubs, and the edits that lead to them.
#pragma once

#include "patch/plan.h"
#include "patch/sites.h"

// A jump whose distance ends at `offset` in the stubs, and whose target may yet get a label.
struct local_jump {
	size_t offset;
	uint64_t target;
};

struct stub_assembly {
	struct buffer *stubs; // its first byte lies at the placement's `stub_address`
	const struct patch_placement *placement;
	const struct site_list *list;
	struct patch_image *image; // or NULL, to measure the stubs and keep neither of these
	struct map labels;         // to offsets in the stubs
	VECTOR(struct local_jump) local_jumps;
};

void stub_assembly_deinit(struct stub_assembly *assembly);

void assemble_stub(struct stub_assembly *assembly, const struct site *site);

// Follows the last stub, and comes before the first door.
void assemble_local_jumps(struct stub_assembly *assembly);

void assemble_door(struct buffer *out, const struct stub_assembly *assembly,
		   const struct door *door);

// A jump to `stub` that fills the `size` bytes at `address`.
void assemble_detour(struct buffer *out, uint64_t address, uint32_t size, uint64_t stub);

// The new target must be in reach of the branch's own encoding.
void assemble_redirection(struct buffer *out, const struct redirection *redirection);
