// The flight recorder's snapshots: when they are taken, how many, and where they go.
#pragma once

#include "record/source_set.h"

struct snapshots;

// The set's ledger has its writer, which keeps a ring.
struct snapshots *snapshots_create(const struct recording_options *options,
				   struct source_set *sources);
void snapshots_destroy(struct snapshots *snapshots);
DEFINE_AUTO_DESTROY(snapshots)

// Grants the ledger's wishes, once every source has caught up with them, and trims the ring.
void snapshots_poll(struct snapshots *snapshots);

// Grants the last ones, once the sources have stopped.
void snapshots_finish(struct snapshots *snapshots);

// Writes one now, for `weft ctl`, whatever the limits. It polls the sources until the file is
// whole. The caller frees the file's absolute `path`.
struct error *snapshots_take(struct snapshots *snapshots, char **path);

struct snapshot_status {
	uint64_t written, refused; // the second by the limits
	uint64_t ring_used, ring_size;
	uint64_t span_ns; // how far back the ring reaches
};

struct snapshot_status snapshots_status(const struct snapshots *snapshots);
