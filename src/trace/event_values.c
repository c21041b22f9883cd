#include "trace/event_values.h"

struct kernel_place event_kernel_place(const struct event *event)
{
	struct kernel_place place = { 0 };

	if (event->has_place)
		memcpy(&place, values_end(event->values), sizeof(place));
	return place;
}

struct packed_values *event_copy_values(const struct event *event, const struct packed_values *low)
{
	const struct kernel_place place = event_kernel_place(event);

	return values_join_before(low, event_values(event), &place,
				  event->has_place ? sizeof(place) : 0);
}
