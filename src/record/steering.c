#include "record/steering.h"

struct steering *steering_create(const struct recording_options *options,
				 struct source_set *sources, struct snapshots *snapshots)
{
	return NULL;
}

void steering_destroy(struct steering *steering)
{
}

void steering_poll(struct steering *steering)
{
}
