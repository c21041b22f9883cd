#include "sources/memory/naming.h"

#include "memory/timer/inference.h"
#include "trace/write/sample_writer.h"

void live_naming_deinit(struct live_naming *naming)
{
	allocation_queue_deinit(&naming->allocations);
	VECTOR_DEINIT(&naming->own_code);
}

void live_naming_advance(struct live_naming *naming, uint64_t time_ns)
{
	allocation_queue_apply(&naming->allocations, naming->namer, time_ns);
}

// The ranges are those of all programs, so another may have a function at the same address.
bool is_own_code(const address_ranges *own_code, struct code_map *map, int32_t pid,
		 uint64_t time_ns, uint64_t address)
{
	struct code_place place;

	if (!own_code->count || (code_map_find(map, pid, time_ns, address, &place) &&
				 code_image_span(place.image, address - place.bias).function))
		return false;
	for (size_t i = own_code->count; i--;)
		if (address_range_holds(own_code->items[i], address))
			return true;
	return false;
}

static uint32_t object_at(const struct live_naming *naming, const struct memory_task *task,
			  uint64_t time_ns, struct memory_access access, uint64_t address)
{
	access.address = address;
	access.known |= MEMORY_ADDRESS;
	memory_namer_name(naming->namer, task, time_ns, &access);
	return access.object;
}

bool live_naming_name(struct live_naming *naming, const struct memory_task *task, uint64_t time_ns,
		      struct memory_access *access)
{
	uint64_t nearby = naming->nearby;

	if (is_own_code(&naming->own_code, naming->map, task->pid, time_ns, access->ip)) {
		trace_writer_add_tally(naming->writer, OWN_CODE_TALLY, 1);
		return false;
	}
	live_naming_advance(naming, time_ns);
	memory_namer_name(naming->namer, task, time_ns, access);
	if (!nearby)
		return true;
	uint32_t object = object_at(naming, task, time_ns, *access, nearby);

	if (object == object_at(naming, task, time_ns, *access, nearby + NEARBY_SIZE - 1))
		access->object = object;
	return true;
}
