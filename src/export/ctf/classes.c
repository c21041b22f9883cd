#include "export/ctf/classes.h"

#include <xxhash.h>

enum {
	CLASSES_MAX = 250000,
	SHAPES_MIB_MAX = 64,
};

static bool has_shape(const struct ctf_classes *classes, uint64_t id, const struct buffer *shape)
{
	const struct ctf_class *class = &classes->by_id.items[id];

	return class->size == shape->size &&
	       memcmp(classes->shapes.bytes + class->start, shape->bytes, shape->size) == 0;
}

struct error *ctf_classes_find(struct ctf_classes *classes, const struct ctf_record *record,
			       uint32_t *id)
{
	const struct buffer *shape = &record->shape;
	uint64_t hash = XXH3_64bits(shape->bytes, shape->size);

	for (const uint64_t *known; (known = map_find(&classes->ids, hash)); hash++) {
		*id = (uint32_t)*known;
		if (has_shape(classes, *known, shape))
			return NULL;
	}
	if (classes->by_id.count == CLASSES_MAX ||
	    classes->shapes.size + shape->size > (size_t)SHAPES_MIB_MAX << 20)
		return error_remedy(error_new("the trace is over CTF's limit of %d kinds of event, "
					      "with %d MiB of names",
					      CLASSES_MAX, SHAPES_MIB_MAX),
				    "export less with --from, --to, -F or -N");
	*id = (uint32_t)classes->by_id.count;
	*map_insert(&classes->ids, hash) = *id;
	VECTOR_PUSH(&classes->by_id, (struct ctf_class){ classes->shapes.size, shape->size });
	buffer_put(&classes->shapes, shape->bytes, shape->size);
	return NULL;
}

void ctf_classes_deinit(struct ctf_classes *classes)
{
	VECTOR_DEINIT(&classes->by_id);
	map_deinit(&classes->ids);
	buffer_deinit(&classes->shapes);
}
