// A small likeness of a chunk of any kind but calls: its events as items, merged at some grain.
#pragma once

#include "base/text_set.h"
#include "trace/file/storage.h"
#include "view/timeline/picture.h"

struct digest {
	struct row items;   // on the track of its kind
	struct row wakeups; // of a sched chunk
	struct text_set texts;
};

// One digest to make: of the events in the window, at the grain.
struct digest_order {
	struct digest *digest; // all zeroes
	struct time_window window;
	uint64_t grain_ns;
};

// TRACKS for a kind that is not drawn.
enum track track_of_kind(enum chunk_kind kind);

// When the last thing that the chunk tells of is over. A state outlasts its chunk.
uint64_t chunk_reach_ns(const struct trace *trace, const struct chunk *chunk);

// If the chunk turns out bad, it is condemned, and the digests are of no use.
void digests_make(struct trace *trace, struct chunk *chunk, const struct digest_order *orders,
		  size_t count);

size_t digest_size(const struct digest *digest);
void digest_deinit(struct digest *digest);
