// Carries out what `weft ctl` asks of a recording.
#pragma once

#include "record/snapshots.h"

struct steering;

// It may come before the sources and `*snapshots`, which can stay NULL. If the recording cannot be
// reached, it says so and returns NULL.
struct steering *steering_create(const struct recording_options *options,
				 struct source_set *sources, struct snapshots *const *snapshots);
void steering_destroy(struct steering *steering);
DEFINE_AUTO_DESTROY(steering)

// Answers the requests that have come, and never waits for one.
void steering_poll(struct steering *steering);
