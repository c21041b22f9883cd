// Arguments and results as Perfetto's debug annotations.
#pragma once

#include "export/details.h"

// Both add to an annotation that has been begun and named.
void perfetto_put_arguments(struct buffer *out, const struct call_values *call, bool marks);
void perfetto_put_result(struct buffer *out, const struct call_values *call);
