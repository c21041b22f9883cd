// Where exceptions enter a function, by the table that C++, Rust and C's cleanups share.
#pragma once

#include "symbols/unwind/eh_frame.h"

struct landing_pad {
	uint64_t address;
	struct address_range guarded; // the code whose exceptions land there
};

struct landing_pads {
	VECTOR(struct landing_pad) list;
};

// Replaces the contents.
struct error *landing_pads_read(struct landing_pads *pads, struct elf_file *file,
				const struct unwind_entry *entry);
void landing_pads_deinit(struct landing_pads *pads);
