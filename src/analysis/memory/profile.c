#include "analysis/memory/profile.h"

#include "base/memory.h"

enum {
	// Past this, only the catalog bounds them.
	CELLS_WITH_OFFSETS_MAX = 1 << 16,
};

void memory_profile_init(struct memory_profile *profile, const struct trace *trace)
{
	*profile = (struct memory_profile){
		.trace = trace,
		.by_sampler = xcalloc(trace->samplers.count + 1, sizeof(*profile->by_sampler)),
		.last_cell = xcalloc(trace->sites.count + 1, sizeof(*profile->last_cell)),
	};
	line_watch_init(&profile->watch, trace);
}

void memory_profile_deinit(struct memory_profile *profile)
{
	free(profile->by_sampler);
	free(profile->last_cell);
	VECTOR_DEINIT(&profile->cells);
	VECTOR_DEINIT(&profile->shared_lines);
	map_deinit(&profile->cell_of_hash);
	line_watch_deinit(&profile->watch);
}

static inline void add_tally(struct memory_tally *sum, const struct memory_tally *more)
{
	cost_add(&sum->cost, more->cost);
	sum->loads += more->loads;
	sum->stores += more->stores;
	sum->with_latency += more->with_latency;
	sum->latency += more->latency;
	sum->with_tlb += more->with_tlb;
	sum->tlb_misses += more->tlb_misses;
	sum->tlb_miss_amount += more->tlb_miss_amount;
	sum->with_node += more->with_node;
	sum->remote += more->remote;
	sum->remote_amount += more->remote_amount;
}

void memory_tally_add(struct memory_tally *sum, const struct memory_tally *more)
{
	add_tally(sum, more);
}

static struct memory_tally tally_of(const struct memory_access *access, uint64_t amount)
{
	uint32_t known = access->known, facts = known & access->facts;
	uint64_t with_latency = !!(known & MEMORY_LATENCY), tlb_miss = !!(facts & MEMORY_TLB_MISS);
	uint64_t remote = !!(facts & MEMORY_REMOTE) | (access->level == LEVEL_REMOTE);

	return (struct memory_tally){
		.cost = { 1, amount },
		.loads = access_reads(access),
		.stores = access_writes(access),
		.with_latency = with_latency,
		.latency = with_latency * access->latency,
		.with_tlb = !!(known & MEMORY_TLB_MISS),
		.tlb_misses = tlb_miss,
		.tlb_miss_amount = tlb_miss * amount,
		.with_node = !!(known & MEMORY_REMOTE) | (access->level != LEVEL_UNKNOWN),
		.remote = remote,
		.remote_amount = remote * amount,
	};
}

struct cell_key {
	uint32_t site, object, field, offset;
};

static struct cell_key key_of(const struct trace *trace, const struct memory_access *access)
{
	const struct trace_object *object = trace_object_of(trace, access->object);
	bool has_offset = object && object->kind == OBJECT_HEAP && access->field == NO_FIELD &&
			  object->size <= BLOCK_FIELDS_SIZE_MAX &&
			  access->offset < BLOCK_FIELDS_SIZE_MAX;

	return (struct cell_key){ access->site, access->object, access->field,
				  has_offset ? (uint32_t)access->offset : NO_OFFSET };
}

static bool has_key(const struct memory_cell *cell, struct cell_key key)
{
	return cell->site == key.site && cell->object == key.object && cell->field == key.field &&
	       cell->offset == key.offset;
}

// Returns its index plus 1, or 0. `*hash` is then where it belongs in the map.
static uint32_t find_cell(const struct memory_profile *profile, struct cell_key key, uint64_t *hash)
{
	const uint64_t *number;

	*hash = ((uint64_t)key.site << 32 | key.object) * UINT64_C(0x9e3779b97f4a7c15) +
		((uint64_t)key.field << 32 | key.offset);
	for (; (number = map_find(&profile->cell_of_hash, *hash)); ++*hash)
		if (has_key(&profile->cells.items[*number - 1], key))
			return (uint32_t)*number;
	return 0;
}

static uint32_t find_or_add_cell(struct memory_profile *profile, struct cell_key key)
{
	uint64_t hash;
	uint32_t number = find_cell(profile, key, &hash);

	if (!number && key.offset != NO_OFFSET && profile->cells.count >= CELLS_WITH_OFFSETS_MAX) {
		profile->lacks_offsets = true;
		key.offset = NO_OFFSET;
		number = find_cell(profile, key, &hash);
	}
	if (number)
		return number;
	VECTOR_PUSH(&profile->cells,
		    (struct memory_cell){ key.site, key.object, key.field, key.offset });
	*map_insert(&profile->cell_of_hash, hash) = profile->cells.count;
	return (uint32_t)profile->cells.count;
}

static struct memory_cell *cell_of(struct memory_profile *profile,
				   const struct memory_access *access)
{
	struct cell_key key = key_of(profile->trace, access);
	uint32_t *last = &profile->last_cell[access->site];

	if (!*last || !has_key(&profile->cells.items[*last - 1], key))
		*last = find_or_add_cell(profile, key);
	return &profile->cells.items[*last - 1];
}

// The first sample chooses between time and latency.
static uint64_t amount_of(struct memory_profile *profile, const struct memory_access *access)
{
	uint64_t period_ns = profile->trace->samplers.items[access->sampler].period_ns;

	if (profile->cells.count == 0)
		profile->unit = period_ns ? COST_NS : COST_CYCLES;
	if (profile->unit == COST_NS) {
		profile->uncosted += !period_ns;
		return period_ns;
	}
	profile->uncosted += !(access->known & MEMORY_LATENCY);
	return access->known & MEMORY_LATENCY ? access->latency : 0;
}

static unsigned band_of(uint32_t latency)
{
	return 63 - (unsigned)__builtin_clzll((uint64_t)latency << 1 | 1);
}

static void take_access(struct memory_profile *profile, const struct event *event,
			bool finds_sharing)
{
	const struct memory_access *access = event->memory;
	uint64_t amount = amount_of(profile, access);
	struct memory_cell *cell = cell_of(profile, access);
	struct memory_tally one = tally_of(access, amount);

	add_tally(&cell->tally, &one);
	add_tally(&profile->levels[access->level], &one);
	profile->by_sampler[access->sampler]++;
	if (access->known & MEMORY_LATENCY)
		cost_add(&profile->bands[band_of(access->latency)], one.cost);
	if (!(access->known & MEMORY_ADDRESS)) {
		cost_add(&profile->unaddressed, one.cost);
		profile->unaddressed_in_objects += access->object != NO_OBJECT;
	}
	if (finds_sharing)
		line_watch_add(&profile->watch, event, amount);
}

static int compare_shared_lines(const void *left, const void *right)
{
	const struct shared_line *a = left, *b = right;

	return cost_compare(a->cost, b->cost)
		       ?: compare_numbers(a->history->address, b->history->address)
		       ?: compare_numbers((uintptr_t)a->history, (uintptr_t)b->history);
}

static void judge_lines(struct memory_profile *profile)
{
	shared_touches touches = { 0 };
	struct shared_line shared;

	line_watch_finish(&profile->watch);
	VECTOR_FOR_EACH(line, &profile->watch.lines)
		if (sharing_judge(&line->history, &shared, &touches))
			VECTOR_PUSH(&profile->shared_lines, shared);
	VECTOR_SORT(&profile->shared_lines, compare_shared_lines);
	VECTOR_DEINIT(&touches);
}

void profile_memory(struct memory_profile *profile, struct event_stream *stream, bool finds_sharing)
{
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));)
		for (const struct event *event = events; event < events + count; event++)
			if (event->type == EVENT_MEMORY)
				take_access(profile, event, finds_sharing);
	for (size_t level = 0; level < MEMORY_LEVELS; level++)
		add_tally(&profile->all, &profile->levels[level]);
	if (profile->all.cost.amount == 0) {
		profile->unit = COST_SAMPLES;
		profile->uncosted = 0;
	}
	judge_lines(profile);
}
