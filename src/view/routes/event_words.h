// Writes the member "event" of /api/event.
#pragma once

#include "view/routes/chunk_calls.h"
#include "view/routes/routes.h"

void put_call_event(struct json *json, struct trace *trace, const struct found_call *call);

// For all but calls. `wake_up` is the change that ended a blocked state, or NULL.
void put_other_event(struct json *json, struct trace *trace, const struct place *place,
		     const struct event *event, const struct event *wake_up);
