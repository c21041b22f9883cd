// Where an event lies in the timeline.
#pragma once

#include "view/json.h"
#include "view/query.h"

struct place {
	uint32_t thread;
	enum track track;
	uint32_t depth;
	uint64_t start_ns, end_ns;
	uint64_t duration_ns; // of a call, without stalls
};

// Writes members of the open object.
static inline void put_place(struct json *json, const struct place *place)
{
	json_number(json, "thread", place->thread);
	json_string(json, "track", track_names[place->track]);
	json_number(json, "depth", place->depth);
	json_number(json, "start_ns", place->start_ns);
	json_number(json, "end_ns", place->end_ns);
	json_number(json, "duration_ns", place->duration_ns);
}
