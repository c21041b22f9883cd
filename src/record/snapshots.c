#include "record/snapshots.h"

struct snapshots *snapshots_create(const struct recording_options *options,
				   struct source_set *sources)
{
	return NULL;
}

void snapshots_destroy(struct snapshots *snapshots)
{
}

void snapshots_poll(struct snapshots *snapshots)
{
}

void snapshots_finish(struct snapshots *snapshots)
{
}

struct error *snapshots_take(struct snapshots *snapshots, char **path)
{
	return error_new("snapshots cannot be taken yet");
}

struct snapshot_status snapshots_status(const struct snapshots *snapshots)
{
	return (struct snapshot_status){ 0 };
}
