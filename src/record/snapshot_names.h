// The snapshots of NAME.weft are NAME.1.weft, NAME.2.weft and so on.
#pragma once

#include <stdint.h>

#include "base/error.h"

// NAME, for that output; "trace" for a pipe or a device. The caller frees it.
char *snapshot_stem(const char *output);

// The first free name from `*number` on, which it leaves at that one's. The caller frees it.
char *snapshot_free_path(const char *stem, uint64_t *number);

// A recording claims the names by a lock on its output, for as long as that is open.
void snapshots_claim_names(int output_fd);
struct error *snapshots_check_unclaimed(const char *output);

// Gives an earlier recording's snapshots an ending that no other has: ".old", or else ".old2"...
void snapshots_set_aside(const char *stem);
