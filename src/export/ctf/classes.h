// Numbers the classes of one kind of stream as their events appear.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "export/ctf/record.h"

struct ctf_class {
	size_t start, size; // in `shapes`
};

// All zeroes has no classes.
struct ctf_classes {
	VECTOR(struct ctf_class) by_id;
	struct map ids; // by a hash of the shape
	struct buffer shapes;
};

// Fails if a new class would be one too many.
struct error *ctf_classes_find(struct ctf_classes *classes, const struct ctf_record *record,
			       uint32_t *id);
void ctf_classes_deinit(struct ctf_classes *classes);
