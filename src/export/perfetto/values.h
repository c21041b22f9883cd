// An event's details as Perfetto's debug annotations.
#pragma once

#include "export/details.h"

// Adds to a TrackEvent that has been begun.
void perfetto_put_details(struct buffer *out, const struct details *details);
