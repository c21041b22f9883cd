// Lists SPE's packets, one a line: position, bytes, kind and value.
#pragma once

#include <stdio.h>

#include "base/buffer.h"

struct spe_dump {
	FILE *out;
	uint64_t position;
	struct buffer held;
};

// The bytes may end anywhere.
void spe_dump_add(struct spe_dump *dump, const void *bytes, size_t size);

// Lists what is left of a cut packet, and frees what it holds. More may then be added.
void spe_dump_end(struct spe_dump *dump);
