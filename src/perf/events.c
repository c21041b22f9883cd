#include "perf/events.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "perf/fields.h"

enum {
	FLAGS_OFFSET = 40,
	PRECISE_IP_BIT = 15, // and the next
};

struct perf_event *perf_events_add(struct perf_events *events, const struct perf_event_attr *attr,
				   const char *name)
{
	struct perf_event *event = NEW(struct perf_event);

	*event = (struct perf_event){ *attr, name ? xstrdup(name) : NULL,
				      (uint32_t)events->list.count };
	VECTOR_PUSH(&events->list, event);
	return event;
}

void perf_events_add_id(struct perf_events *events, const struct perf_event *event, uint64_t id)
{
	*map_insert(&events->index_of_id, id) = event->index;
}

struct perf_event *perf_events_find(const struct perf_events *events, uint64_t id)
{
	const uint64_t *index = map_find(&events->index_of_id, id);

	return index ? events->list.items[*index] : NULL;
}

void perf_events_deinit(struct perf_events *events)
{
	VECTOR_FOR_EACH(event, &events->list) {
		free((*event)->name);
		free(*event);
	}
	VECTOR_DEINIT(&events->list);
	map_deinit(&events->index_of_id);
}

static const char *common_name(const struct perf_event_attr *attr)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",
	};

	// The upper half names the PMU of a hybrid CPU.
	if (attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config < ARRAY_LENGTH(hardware))
		return hardware[(uint32_t)attr->config];
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config < ARRAY_LENGTH(software))
		return software[attr->config];
	return NULL;
}

char *perf_event_name(const struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const char *name = common_name(attr);
	const char *mode = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";

	if (event->name)
		return xstrdup(event->name);
	if (name)
		return xasprintf("%s%s", name, mode);
	return xasprintf("type %" PRIu32 " config %#" PRIx64 "%s", attr->type,
			 (uint64_t)attr->config, mode);
}

// A big-endian compiler fills bit-fields from the top bit down.
static uint64_t mirror_flags(uint64_t flags)
{
	uint64_t mirrored = 0;

	for (unsigned bit = 0; bit < 64; bit++)
		mirrored |= (flags >> (63 - bit) & 1) << bit;

	// The one field of two bits keeps its own order.
	uint64_t differ = (mirrored >> PRECISE_IP_BIT ^ mirrored >> (PRECISE_IP_BIT + 1)) & 1;

	return mirrored ^ (differ * 3) << PRECISE_IP_BIT;
}

static void swap_attr(struct perf_event_attr *attr)
{
	// Of its fields in order. All later ones have 8 bytes.
	static const uint8_t sizes[] = { 4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8,
					 8, 8, 4, 4, 8, 4, 2, 2, 4, 4 };
	uint8_t *bytes = (uint8_t *)attr;

	for (size_t i = 0, at = 0; at < sizeof(*attr); i++) {
		size_t size = i < ARRAY_LENGTH(sizes) ? sizes[i] : sizeof(uint64_t);
		uint64_t value = perf_number_at(bytes + at, size, true);

		if (at == FLAGS_OFFSET)
			value = mirror_flags(value);
		memcpy(bytes + at, &value, size);
		at += size;
	}
}

struct error *perf_attr_read(struct cursor *in, bool is_big_endian, struct perf_event_attr *attr)
{
	struct cursor ahead = *in;
	const uint8_t *bytes;

	*attr = (struct perf_event_attr){ 0 };
	TRY(cursor_bytes(&ahead, PERF_ATTR_SIZE_VER0, &bytes));

	uint64_t size = perf_number_at(bytes + offsetof(struct perf_event_attr, size),
				       sizeof(attr->size), is_big_endian)
				?: PERF_ATTR_SIZE_VER0;

	if (size < PERF_ATTR_SIZE_VER0)
		return cursor_error(in, "an event's attributes cannot have only %" PRIu64 " bytes",
				    size);
	TRY(cursor_skip(in, size));
	memcpy(attr, bytes, smaller(size, sizeof(*attr)));
	if (is_big_endian)
		swap_attr(attr);
	return NULL;
}
