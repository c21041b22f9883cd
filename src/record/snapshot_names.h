// The snapshots of NAME.weft are NAME.1.weft, NAME.2.weft and so on.
#pragma once

#include <stdint.h>

// NAME, for that output; "trace" for a pipe or a device. The caller frees it.
char *snapshot_stem(const char *output);

// The first free name from `*number` on, which it leaves at that one's. The caller frees it.
char *snapshot_free_path(const char *stem, uint64_t *number);

// Gives an earlier recording's snapshots an ending that no other has: ".old", or else ".old2"...
void snapshots_set_aside(const char *stem);
