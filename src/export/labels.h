// Text made once for each function, module or thread, so that no name is escaped per event.
#pragma once

#include <stddef.h>

#include "base/vector.h"
#include "export/sink.h"

struct label {
	char *text;
	size_t size;
};

// All zeroes is the empty list.
struct labels {
	VECTOR(struct label) list;
};

// Takes over `text`.
void labels_add(struct labels *labels, char *text);
void labels_deinit(struct labels *labels);

static inline void sink_label(struct sink *sink, const struct labels *labels, size_t index)
{
	sink_bytes(sink, labels->list.items[index].text, labels->list.items[index].size);
}
