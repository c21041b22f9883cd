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
	int32_t pid;
	uint64_t exit_ns; // or 0 if anything has happened since
};

struct code_map {
	struct code_finder *finder;
	uint64_t kernel_start;
	VECTOR(struct mapped_image) mappings; // a layout's value is an index plus 1
	struct layouts layouts;
	VECTOR(struct history) histories;
	struct map history_of_pid; // an index plus 1
	uint32_t last_id, last_program;
	uint32_t forgetting_id; // it next forgets once this id is given out
	uint32_t unshared_id;   // of the epoch that alone has the newest layout, or 0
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
		VECTOR_PUSH(&map->histories, (struct history){ NEW(struct epoch), 1, pid });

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
	history->exit_ns = 0;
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

void code_map_exit(struct code_map *map, int32_t pid, uint64_t time_ns)
{
	struct history *history = history_of(map, pid);

	if (history)
		history->exit_ns = time_ns;
}

struct map_move {
	struct layouts_move layouts;
	struct code_map *map;
	const struct mapped_image *old_mappings;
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

static void move_history(struct map_move *move, struct history history, uint64_t time_ns)
{
	struct code_map *map = move->map;
	const struct epoch *first = epoch_at(&history, time_ns);

	history.count -= (uint32_t)(first - history.epochs);
	memmove(history.epochs, first, history.count * sizeof(*first));
	history.epochs[0].from_ns = 0;
	for (uint32_t i = 0; i < history.count; i++)
		history.epochs[i].layout = layouts_move(&move->layouts, history.epochs[i].layout);
	map->histories.items[map->histories.count++] = history;
	*map_insert(&map->history_of_pid, (uint32_t)history.pid) = map->histories.count;
}

void code_map_forget_before(struct code_map *map, uint64_t time_ns)
{
	if (map->last_id < map->forgetting_id)
		return;
	AUTO_FREE uint32_t *nodes = xcalloc(map->layouts.nodes.count + 1, sizeof(*nodes));
	AUTO_FREE uint32_t *values = xcalloc(map->mappings.count + 1, sizeof(*values));
	AUTO_FREE struct mapped_image *old_mappings = TAKE(map->mappings.items);
	struct map_move move = { { &map->layouts, .moved = nodes, .new_value = move_mapping },
				 map,
				 old_mappings,
				 values };
	size_t old_count = map->histories.count;

	map->mappings.count = map->mappings.capacity = map->histories.count = 0;
	for (size_t i = 0; i < old_count; i++) {
		struct history history = map->histories.items[i];

		if (!history.exit_ns || history.exit_ns >= time_ns) {
			move_history(&move, history, time_ns);
			continue;
		}
		map_remove(&map->history_of_pid, (uint32_t)history.pid);
		free(history.epochs);
	}
	layouts_deinit(&map->layouts);
	map->layouts = move.layouts.to;
	layouts_keep(&map->layouts);
	map->forgetting_id = map->last_id + 1 + (uint32_t)(map->mappings.count / 2);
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
