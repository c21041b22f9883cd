#include "code/map.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "code/image_kinds.h"
#include "code/map_state.h"

struct code_map *code_map_create(struct code_finder *finder)
{
	struct code_map *map = NEW(struct code_map);

	map->finder = finder;
	map->kernel_start = UINT64_C(1) << 63;
	return map;
}

void code_map_destroy(struct code_map *map)
{
	timelines_deinit(&map->code);
	timelines_deinit(&map->all);
	text_set_deinit(&map->paths);
	VECTOR_DEINIT(&map->mappings);
	free(map);
}

void code_map_set_kernel_start(struct code_map *map, uint64_t start)
{
	map->kernel_start = start;
}

// A 64-bit kernel gives a 32-bit process another vDSO under the same name.
static struct code_image *image_of(struct code_map *map, const struct code_mapping *mapping)
{
	if (strcmp(mapping->file.path, "[vdso]") == 0 && mapping->end <= UINT32_MAX &&
	    map->kernel_start > UINT32_MAX)
		return code_finder_file(map->finder, &(struct recorded_file){ "[vdso32]" });
	return code_finder_file(map->finder, &mapping->file);
}

static struct mapped describe(struct code_map *map, const struct code_mapping *mapping)
{
	uint32_t path = text_set_add(&map->paths, mapping->file.path);

	return (struct mapped){ mapping->start, mapping->end, mapping->file_offset,
				.path = map->paths.texts.items[path],
				.is_anonymous = jit_image_suits(&mapping->file) };
}

static struct layout_run add(struct code_map *map, int32_t pid, uint64_t time_ns,
			     struct mapped mapped)
{
	const struct layout_run run = { mapped.start, mapped.end,
					(uint32_t)map->mappings.count + 1 };

	mapped.serial = ++map->last_serial;
	VECTOR_PUSH(&map->mappings, mapped);
	timelines_assign(&map->all, pid, time_ns, run);
	return run;
}

void code_map_add(struct code_map *map, int32_t pid, uint64_t time_ns,
		  const struct code_mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return;
	struct mapped mapped = describe(map, mapping);

	mapped.image = image_of(map, mapping);
	timelines_assign(&map->code, pid, time_ns, add(map, pid, time_ns, mapped));
}

void code_map_add_data(struct code_map *map, int32_t pid, uint64_t time_ns,
		       const struct code_mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return;
	struct mapped mapped = describe(map, mapping);
	struct layout_run run = timelines_find(&map->all, pid, UINT64_MAX, mapped.start);
	const struct mapped *old = mapped_of(map, run);

	// Allocators map the same addresses again and again.
	if (!old || run.start != mapped.start || run.end != mapped.end ||
	    old->path != mapped.path || old->start != mapped.start ||
	    old->file_offset != mapped.file_offset)
		add(map, pid, time_ns, mapped);
}

void code_map_fork(struct code_map *map, int32_t parent_pid, int32_t pid, uint64_t time_ns)
{
	timelines_fork(&map->code, parent_pid, pid, time_ns);
	timelines_fork(&map->all, parent_pid, pid, time_ns);
}

void code_map_exec(struct code_map *map, int32_t pid, uint64_t time_ns)
{
	timelines_exec(&map->code, pid, time_ns);
	timelines_exec(&map->all, pid, time_ns);
}

void code_map_exit(struct code_map *map, int32_t pid, uint64_t time_ns)
{
	timelines_exit(&map->code, pid, time_ns);
	timelines_exit(&map->all, pid, time_ns);
}

struct map_move {
	struct layouts_move layouts;
	struct code_map *map;
	const struct mapped *old_mappings;
	uint32_t *moved; // by value
};

static uint32_t move_mapping(struct layouts_move *layouts, uint32_t value)
{
	struct map_move *move = (struct map_move *)layouts;

	if (!move->moved[value]) {
		VECTOR_PUSH(&move->map->mappings, move->old_mappings[value - 1]);
		move->moved[value] = (uint32_t)move->map->mappings.count;
	}
	return move->moved[value];
}

void code_map_forget_before(struct code_map *map, uint64_t time_ns)
{
	if (map->all.last_id < map->forgetting_id)
		return;
	AUTO_FREE uint32_t *values = xcalloc(map->mappings.count + 1, sizeof(*values));
	AUTO_FREE struct mapped *old_mappings = TAKE(map->mappings.items);
	struct map_move move = { { .new_value = move_mapping }, map, old_mappings, values };

	map->mappings.count = map->mappings.capacity = 0;
	timelines_forget_before(&map->code, time_ns, &move.layouts);
	timelines_forget_before(&map->all, time_ns, &move.layouts);
	map->forgetting_id = map->all.last_id + 1 + (uint32_t)(map->mappings.count / 2);
}

struct code_epoch code_map_epoch(struct code_map *map, int32_t pid, uint64_t time_ns)
{
	return timelines_epoch(&map->code, pid, time_ns);
}

uint64_t mapped_bias(const struct mapped *mapped)
{
	return code_image_bias(mapped->image, &(struct code_mapping){ mapped->start, mapped->end,
								      mapped->file_offset });
}

bool code_map_find(struct code_map *map, int32_t pid, uint64_t time_ns, uint64_t address,
		   struct code_place *place)
{
	if (address >= map->kernel_start) {
		*place = (struct code_place){ code_finder_kernel(map->finder), 0, map->kernel_start,
					      UINT64_MAX };
		return true;
	}
	struct layout_run run = timelines_find_ahead(&map->code, pid, time_ns, address);
	const struct mapped *mapped = mapped_of(map, run);

	if (!mapped)
		return false;
	*place = (struct code_place){ mapped->image, mapped_bias(mapped), run.start,
				      smaller(run.end, map->kernel_start) };
	return true;
}

const struct code_function *code_map_function(struct code_map *map, int32_t pid, uint64_t time_ns,
					      uint64_t address)
{
	struct code_place place;

	if (!code_map_find(map, pid, time_ns, address, &place))
		return code_image_function(code_finder_nowhere(map->finder), 0);
	return code_image_function(place.image, address - place.bias);
}
