// Each pid has a list of epochs, through all the processes that bore it, and each epoch a layout
// whose values are mappings. A fork takes the parent's layout as it is.
#include "code/map.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"
#include "code/image_kinds.h"
#include "code/layouts.h"

// With a pid, it makes the id and program of a process of which nothing is known.
#define UNKNOWN_PROCESS UINT32_C(0x80000000)

struct mapped_image {
	uint64_t start, end, file_offset;
	struct code_image *image;
};

struct epoch {
	uint64_t from_ns;
	uint32_t id, program, layout;
};

// It starts at time 0. Times rise, and programs never fall.
struct history {
	struct epoch *epochs;
	uint32_t count;
};

struct code_map {
	struct code_finder *finder;
	uint64_t kernel_start;
	VECTOR(struct mapped_image) mappings; // a layout's value is an index plus 1
	struct layouts layouts;
	VECTOR(struct history) histories;
	struct map history_of_pid; // an index plus 1
	uint32_t last_id, last_program;
	uint32_t unshared_id; // of the epoch that alone has the newest layout, or 0
};

struct code_map *code_map_create(struct code_finder *finder)
{
	struct code_map *map = NEW(struct code_map);

	map->finder = finder;
	map->kernel_start = UINT64_C(1) << 63;
	return map;
}

void code_map_destroy(struct code_map *map)
{
	VECTOR_FOR_EACH(history, &map->histories)
		free(history->epochs);
	VECTOR_DEINIT(&map->histories);
	VECTOR_DEINIT(&map->mappings);
	layouts_deinit(&map->layouts);
	map_deinit(&map->history_of_pid);
	free(map);
}

void code_map_set_kernel_start(struct code_map *map, uint64_t start)
{
	map->kernel_start = start;
}

static struct history *history_of(const struct code_map *map, int32_t pid)
{
	const uint64_t *known = map_find(&map->history_of_pid, (uint32_t)pid);

	return known ? &map->histories.items[*known - 1] : NULL;
}

static struct epoch *last_epoch(const struct history *history)
{
	return &history->epochs[history->count - 1];
}

static const struct epoch *epoch_at(const struct history *history, uint64_t time_ns)
{
	if (last_epoch(history)->from_ns <= time_ns)
		return last_epoch(history);
	return history->epochs - 1 +
	       COUNT_LEADING(epoch, history->epochs, history->count, epoch->from_ns <= time_ns);
}

static struct history *add_history(struct code_map *map, int32_t pid)
{
	struct history *history =
		VECTOR_PUSH(&map->histories, (struct history){ NEW(struct epoch), 1 });

	*history->epochs = (struct epoch){ 0, ++map->last_id, ++map->last_program, EMPTY_LAYOUT };
	*map_insert(&map->history_of_pid, (uint32_t)pid) = map->histories.count;
	return history;
}

// A change that is no later than the last one joins it. The room doubles at each power of two: a
// vector's least room would be wasted on the many processes that have one or two epochs.
static struct epoch *begin_epoch(struct code_map *map, struct history *history, uint64_t time_ns)
{
	struct epoch epoch = *last_epoch(history);

	if (time_ns > epoch.from_ns) {
		if (!(history->count & (history->count - 1)))
			history->epochs = xreallocarray(history->epochs, 2 * (size_t)history->count,
							sizeof(epoch));
		history->count++;
		epoch.from_ns = time_ns;
	}
	epoch.id = ++map->last_id;
	*last_epoch(history) = epoch;
	return last_epoch(history);
}

// A 64-bit kernel gives a 32-bit process another vDSO under the same name.
static struct code_image *image_of(struct code_map *map, const struct code_mapping *mapping)
{
	if (strcmp(mapping->file.path, "[vdso]") == 0 && mapping->end <= UINT32_MAX &&
	    map->kernel_start > UINT32_MAX)
		return code_finder_file(map->finder, &(struct recorded_file){ "[vdso32]" });
	return code_finder_file(map->finder, &mapping->file);
}

void code_map_add(struct code_map *map, int32_t pid, uint64_t time_ns,
		  const struct code_mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return;
	struct history *history = history_of(map, pid) ?: add_history(map, pid);

	if (last_epoch(history)->id != map->unshared_id || last_epoch(history)->from_ns < time_ns)
		layouts_keep(&map->layouts);
	struct epoch *epoch = begin_epoch(map, history, time_ns);

	VECTOR_PUSH(&map->mappings,
		    (struct mapped_image){ mapping->start, mapping->end, mapping->file_offset,
					   image_of(map, mapping) });
	epoch->layout = layouts_assign(
		&map->layouts, epoch->layout,
		(struct layout_run){ mapping->start, mapping->end, (uint32_t)map->mappings.count });
	map->unshared_id = epoch->id;
}

void code_map_fork(struct code_map *map, int32_t parent_pid, int32_t pid, uint64_t time_ns)
{
	if (parent_pid == pid)
		return;
	const struct history *parent = history_of(map, parent_pid);
	uint32_t layout = parent ? epoch_at(parent, time_ns)->layout : EMPTY_LAYOUT;
	struct history *reused = history_of(map, pid);
	struct epoch *epoch = begin_epoch(map, reused ?: add_history(map, pid), time_ns);

	epoch->layout = layout;
	if (reused)
		epoch->program = ++map->last_program;
	map->unshared_id = 0;
}

void code_map_exec(struct code_map *map, int32_t pid, uint64_t time_ns)
{
	struct epoch *epoch =
		begin_epoch(map, history_of(map, pid) ?: add_history(map, pid), time_ns);

	epoch->layout = EMPTY_LAYOUT;
	epoch->program = ++map->last_program;
}

struct code_epoch code_map_epoch(struct code_map *map, int32_t pid, uint64_t time_ns)
{
	const struct history *history = history_of(map, pid);
	uint32_t unknown = UNKNOWN_PROCESS | (uint32_t)pid;

	if (!history)
		return (struct code_epoch){ unknown, unknown, 0, UINT64_MAX };
	const struct epoch *epoch = epoch_at(history, time_ns);

	return (struct code_epoch){ epoch->id, epoch->program, epoch->from_ns,
				    epoch == last_epoch(history) ? UINT64_MAX : epoch[1].from_ns };
}

// Within a program nothing is ever unmapped, so the epochs that lack the address come first.
static struct layout_run find_ahead(const struct code_map *map, const struct history *history,
				    const struct epoch *now, uint64_t address)
{
	size_t left = (size_t)(last_epoch(history) - now) + 1;
	size_t lacking =
		COUNT_LEADING(epoch, now, left,
			      epoch->program == now->program &&
				      !layouts_find(&map->layouts, epoch->layout, address).value);

	if (lacking == left || now[lacking].program != now->program)
		return (struct layout_run){ 0 };
	struct layout_run hole = layouts_find(&map->layouts, now[lacking - 1].layout, address);
	struct layout_run run = layouts_find(&map->layouts, now[lacking].layout, address);

	return (struct layout_run){ larger(run.start, hole.start), smaller(run.end, hole.end),
				    run.value };
}

bool code_map_find(struct code_map *map, int32_t pid, uint64_t time_ns, uint64_t address,
		   struct code_place *place)
{
	if (address >= map->kernel_start) {
		*place = (struct code_place){ code_finder_kernel(map->finder), 0, map->kernel_start,
					      UINT64_MAX };
		return true;
	}
	const struct history *history = history_of(map, pid);

	if (!history)
		return false;
	const struct epoch *epoch = epoch_at(history, time_ns);
	struct layout_run run = layouts_find(&map->layouts, epoch->layout, address);

	if (!run.value)
		run = find_ahead(map, history, epoch, address);
	if (!run.value)
		return false;
	const struct mapped_image *mapped = &map->mappings.items[run.value - 1];
	const struct code_mapping mapping = { mapped->start, mapped->end, mapped->file_offset };

	*place = (struct code_place){ mapped->image, code_image_bias(mapped->image, &mapping),
				      run.start, smaller(run.end, map->kernel_start) };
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
