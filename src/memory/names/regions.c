#include "memory/names/regions.h"

#include <string.h>

#include "base/memory.h"
#include "base/search.h"
#include "base/text.h"

enum {
	CACHED_REGIONS_MAX = 1024
};

// The kernel has several names for memory that has none.
static bool is_nameless(const char *path)
{
	return !*path || starts_with(path, "//anon") || starts_with(path, "/dev/zero") ||
	       starts_with(path, "/anon_hugepage");
}

static struct region region_of(struct data_place place)
{
	bool is_nobodys = !place.image && (!place.path || is_nameless(place.path) ||
					   starts_with(place.path, "[anon"));

	return (struct region){
		place,
		NO_OBJECT,
		.has_offsets = place.path && place.path[0] == '/' && !is_nameless(place.path) &&
			       !place.is_bss,
		.may_be_stack = is_nobodys,
	};
}

struct region *region_cache_find(struct region_cache *cache, const struct moment *moment,
				 uint64_t address)
{
	if (cache->epoch != moment->epoch || cache->list.count == CACHED_REGIONS_MAX)
		cache->list.count = 0;
	cache->epoch = moment->epoch;
	size_t at = VECTOR_COUNT_LEADING(region, &cache->list, region->place.start <= address);

	if (at && address < cache->list.items[at - 1].place.end)
		return &cache->list.items[at - 1];
	return VECTOR_INSERT(
		&cache->list, at,
		region_of(data_place_find(moment->map, moment->pid, moment->time_ns, address)));
}

void region_cache_deinit(struct region_cache *cache)
{
	VECTOR_DEINIT(&cache->list);
}

static uint32_t enter(const struct data_place *place, struct object_table *objects)
{
	AUTO_FREE char *bss =
		place->is_bss ? xasprintf("[bss of %s]", code_image_module(place->image)->name)
			      : NULL;
	const struct trace_object object = {
		starts_with(place->path, "[stack") ? OBJECT_STACK : OBJECT_MAPPING,
		bss
			?: is_nameless(place->path) ? "[anon]"
						    : place->path,
	};

	return object_table_number(objects, &object);
}

void region_name(struct region *region, struct object_table *objects, struct memory_access *access)
{
	if (!region->place.path)
		return;
	if (region->object == NO_OBJECT)
		region->object = enter(&region->place, objects);
	access->object = region->object;
	access->offset = region->has_offsets ? access->address - region->place.file_base : 0;
}
