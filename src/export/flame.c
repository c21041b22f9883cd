#include "export/flame.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"

void flame_init(struct flame *flame, size_t most_frames)
{
	*flame = (struct flame){ .most_frames = most_frames };
	VECTOR_PUSH(&flame->frames, (struct flame_frame){ 0 });
}

void flame_deinit(struct flame *flame)
{
	VECTOR_DEINIT(&flame->frames);
	map_deinit(&flame->children);
}

static uint32_t child_of(struct flame *flame, uint32_t parent, uint32_t label)
{
	uint64_t *child = map_insert(&flame->children, (uint64_t)parent << 32 | label);

	if (!*child) {
		*child = flame->frames.count;
		VECTOR_PUSH(&flame->frames, (struct flame_frame){ parent, label });
	}
	return (uint32_t)*child;
}

static int widest_first(const void *a, const void *b)
{
	return compare_numbers(*(const uint64_t *)b, *(const uint64_t *)a);
}

// The total that at most `most` frames exceed, besides the root.
static uint64_t widest_to_drop(const struct flame *flame, size_t most)
{
	size_t count = flame->frames.count - 1;

	if (count <= most)
		return 0;

	AUTO_FREE uint64_t *totals = xcalloc(count, sizeof(*totals));

	for (size_t i = 0; i < count; i++)
		totals[i] = flame->frames.items[i + 1].total;
	qsort(totals, count, sizeof(*totals), widest_first);
	return totals[most];
}

// No frame is wider than its parent, so none is left without one.
static void drop_up_to(struct flame *flame, uint64_t widest)
{
	size_t count = flame->frames.count;
	AUTO_FREE uint32_t *moved = xcalloc(count, sizeof(*moved));

	map_deinit(&flame->children);
	flame->frames.count = 1;
	for (size_t i = 1; i < count; i++) {
		struct flame_frame frame = flame->frames.items[i];

		if (frame.total <= widest)
			continue;
		frame.parent = moved[frame.parent];
		moved[i] = child_of(flame, frame.parent, frame.label);
		flame->frames.items[moved[i]] = frame;
	}
	flame->dropped += count - flame->frames.count;
}

void flame_add(struct flame *flame, const uint32_t *labels, size_t depth, uint64_t weight,
	       uint64_t calls)
{
	uint64_t *whole = &flame->frames.items[0].total;
	uint32_t frame = 0;

	weight = smaller(weight, UINT64_MAX - *whole);
	*whole += weight;
	for (size_t i = 0; i < depth && (weight || calls); i++) {
		frame = child_of(flame, frame, labels[i]);
		flame->frames.items[frame].total += weight;
	}
	flame->frames.items[frame].self += weight;
	flame->frames.items[frame].calls += calls;
	if (flame->frames.count > flame->most_frames) {
		uint64_t widest = widest_to_drop(flame, flame->most_frames / 2);

		drop_up_to(flame, widest);
		flame->uncertainty = saturated_sum(flame->uncertainty, widest);
	}
}

static int by_parent_and_name(const void *first, const void *second, void *context)
{
	const struct flame_frame *a = *(struct flame_frame *const *)first;
	const struct flame_frame *b = *(struct flame_frame *const *)second;
	char *const *names = context;

	if (a->parent != b->parent)
		return compare_numbers(a->parent, b->parent);
	return strcmp(names[a->label], names[b->label]);
}

void flame_keep_widest(struct flame *flame, uint64_t least_total, size_t most)
{
	drop_up_to(flame, larger(widest_to_drop(flame, most), larger(least_total, 1) - 1));
}

void flame_lay_out(struct flame *flame, uint64_t least_total, size_t most, char *const *names)
{
	flame_keep_widest(flame, least_total, most);

	size_t count = flame->frames.count - 1;
	AUTO_FREE struct flame_frame **sorted = xcalloc(count, sizeof(struct flame_frame *));

	for (size_t i = 0; i < count; i++)
		sorted[i] = &flame->frames.items[i + 1];
	qsort_r(sorted, count, sizeof(struct flame_frame *), by_parent_and_name, (void *)names);
	for (size_t i = 0; i < count; i++) {
		const struct flame_frame *parent = &flame->frames.items[sorted[i]->parent];
		const struct flame_frame *left = i ? sorted[i - 1] : NULL;
		bool has_left = left && left->parent == sorted[i]->parent;

		sorted[i]->start = has_left ? left->start + left->total : parent->start;
		sorted[i]->depth = parent->depth + 1;
	}
}
