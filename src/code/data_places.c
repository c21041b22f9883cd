// The tail of a .bss is anonymous memory, and many recordings have no mappings of data at all. So a
// file's data is placed by its segments, from the executable mapping on either side of the address.
#include "code/data_places.h"

#include "base/numbers.h"
#include "code/image_kinds.h"
#include "code/map_state.h"

struct query {
	const struct code_map *map;
	int32_t pid;
	uint64_t time_ns, address;
};

struct code_epoch data_epoch(const struct code_map *map, int32_t pid, uint64_t time_ns)
{
	return timelines_epoch(&map->all, pid, time_ns);
}

uint32_t data_epochs_version(const struct code_map *map)
{
	return map->all.last_id;
}

static struct layout_run run_at(const struct query *query, const struct timelines *lines,
				uint64_t address)
{
	return timelines_find(lines, query->pid, query->time_ns, address);
}

// Keeps the place on the address's side of `bound`.
static void cut_at(struct data_place *place, uint64_t address, uint64_t bound)
{
	if (bound <= address)
		place->start = larger(place->start, bound);
	else
		place->end = smaller(place->end, bound);
}

static void try_segment(struct data_place *place, uint64_t address, const struct mapped *code,
			uint64_t bias, const struct elf_segment *segment)
{
	uint64_t start = bias + segment->address;
	bool is_bss = address - start >= segment->file_size;

	cut_at(place, address, start);
	cut_at(place, address, start + segment->file_size);
	cut_at(place, address, start + segment->memory_size);
	// A file of debug information alone does not say where its .bss starts.
	if (address - start >= segment->memory_size || (place->is_anonymous && !segment->writable))
		return;
	if (!place->path)
		place->file_base = start - segment->offset;
	place->image = code->image;
	place->bias = bias;
	place->is_bss = is_bss || place->is_anonymous;
	place->path = code->path;
}

// Nothing is ever reported as unmapped, so a file that was closed shows only by being covered.
static bool try_file(const struct query *query, struct data_place *place, struct layout_run run)
{
	const struct code_map *map = query->map;
	const struct mapped *code = mapped_of(map, run);
	size_t count;

	if (!code || code->is_anonymous ||
	    (place->path && !place->is_anonymous && place->path != code->path))
		return false;
	const struct mapped *now = mapped_of(map, run_at(query, &map->all, run.start));

	if (!now || now->path != code->path)
		return false;
	const struct elf_segment *segments = code_image_segments(code->image, &count);
	uint64_t bias = mapped_bias(code);

	for (size_t i = 0; i < count && !place->image; i++)
		try_segment(place, query->address, code, bias, &segments[i]);
	return place->image != NULL;
}

static void find_file(const struct query *query, struct data_place *place)
{
	const struct timelines *code = &query->map->code;
	struct layout_run run = run_at(query, code, query->address);

	place->start = larger(place->start, run.start);
	place->end = smaller(place->end, run.end);
	if (run.value)
		try_file(query, place, run);
	else if (!try_file(query, place, run_at(query, code, run.start - 1)) &&
		 !place->is_anonymous)
		try_file(query, place, run_at(query, code, run.end));
}

struct data_place data_place_find(struct code_map *map, int32_t pid, uint64_t time_ns,
				  uint64_t address)
{
	if (address >= map->kernel_start)
		return (struct data_place){ map->kernel_start, UINT64_MAX,
					    code_finder_kernel(map->finder) };
	const struct query query = { map, pid, time_ns, address };
	struct layout_run run = run_at(&query, &map->all, address);
	const struct mapped *mapped = mapped_of(map, run);
	struct data_place place = { run.start, smaller(run.end, map->kernel_start),
				    .mapping = mapped ? mapped->serial : 0,
				    .mapping_start = run.start, .mapping_end = run.end };

	if (mapped) {
		place.path = mapped->path;
		place.file_base = mapped->start - mapped->file_offset;
		place.is_anonymous = mapped->is_anonymous;
	}
	find_file(&query, &place);
	return place;
}
