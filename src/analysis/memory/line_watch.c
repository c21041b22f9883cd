#include "analysis/memory/line_watch.h"

#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/relay.h"

#define SPACE_PHYSICAL UINT32_MAX
#define SPACE_KERNEL (UINT32_MAX - 1)
#define SLOT_HAS_HISTORY (UINT32_C(1) << 31)

enum {
	USUAL_LINE_SIZE = 64,
	FIRST_SLOTS = 1 << 10,
	SLOTS_MAX = 1 << 21,
	GROWTH = 4,
	PAGE_BITS = 12,
	RECENT_PAGES = 1 << 14,
	HUGE_PAGE_SIZE = 2 << 20,
	FETCH_DISTANCE = 6, // in samples, between the steps of a fetch
	HISTORIES_SIZE_MAX = 56 << 20,
};

// Above the actor, in a slot without a history.
enum {
	SLOT_USED = 1 << ACTOR_BITS,
	SLOT_CHANGED_HANDS = SLOT_USED << 1,
	SLOT_WRITTEN = SLOT_USED << 2, // in this turn
};

struct line_slot {
	uint64_t number;
	uint32_t space;
	uint32_t state; // 0 if it is free; with SLOT_HAS_HISTORY, the rest indexes `lines`
};

struct page_frame {
	uint64_t page_from_one;
	uint64_t distance; // to its physical addresses
	uint32_t space;
};

static unsigned choose_line_bits(const struct trace *trace)
{
	uint32_t size = 0;

	VECTOR_FOR_EACH(sampler, &trace->samplers)
		if (__builtin_popcount(sampler->line_size) == 1 &&
		    sampler->line_size <= LINE_SIZE_MAX)
			size = (uint32_t)larger(size, sampler->line_size);
	return (unsigned)__builtin_ctz(size ?: USUAL_LINE_SIZE);
}

void line_watch_init(struct line_watch *watch, const struct trace *trace)
{
	*watch = (struct line_watch){
		.trace = trace,
		.line_bits = choose_line_bits(trace),
		.slots_max = SLOTS_MAX,
		.histories_size_max = HISTORIES_SIZE_MAX,
		.slots = xcalloc(FIRST_SLOTS, sizeof(struct line_slot)),
		.slot_count = FIRST_SLOTS,
	};
}

void line_watch_deinit(struct line_watch *watch)
{
	if (watch->relay)
		relay_destroy(watch->relay);
	VECTOR_FOR_EACH(line, &watch->lines)
		line_history_deinit(&line->history);
	VECTOR_DEINIT(&watch->lines);
	free(watch->frames);
	free(watch->slots);
}

static uint32_t hash_of(uint64_t number, uint32_t space)
{
	const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t mixed = (number ^ (uint64_t)space << 32) * golden_ratio;

	return (uint32_t)((mixed ^ mixed >> 32) * golden_ratio >> 32);
}

// By the hash's high bits, so that a table is copied to a larger one in order.
static size_t home_of(const struct line_watch *watch, uint32_t hash)
{
	return (size_t)((uint64_t)hash * watch->slot_count >> 32);
}

// Returns the line's slot, or the free one where it belongs.
static inline struct line_slot *probe(const struct line_watch *watch, struct line_key key,
				      uint32_t hash)
{
	for (size_t index = home_of(watch, hash);; index = (index + 1) & (watch->slot_count - 1)) {
		struct line_slot *slot = &watch->slots[index];

		if (!slot->state || (slot->number == key.number && slot->space == key.space))
			return slot;
	}
}

static void put_slot(struct line_watch *watch, struct line_slot slot)
{
	*probe(watch, (struct line_key){ slot.number, slot.space },
	       hash_of(slot.number, slot.space)) = slot;
}

// Each sample goes to a random slot, and would otherwise miss the TLB.
static void ask_for_huge_pages(void *memory, size_t size)
{
	size_t skipped = -(uintptr_t)memory % HUGE_PAGE_SIZE;

	if (size >= skipped + HUGE_PAGE_SIZE)
		madvise((char *)memory + skipped, (size - skipped) & -(size_t)HUGE_PAGE_SIZE,
			MADV_HUGEPAGE);
}

static void grow(struct line_watch *watch)
{
	struct line_slot *old = watch->slots;
	size_t old_count = watch->slot_count, count = smaller(old_count * GROWTH, watch->slots_max);

	// Writing first spares each page a second fault.
	watch->slots = xreallocarray(NULL, count, sizeof(*old));
	ask_for_huge_pages(watch->slots, count * sizeof(*old));
	explicit_bzero(watch->slots, count * sizeof(*old));
	watch->slot_count = count;
	for (size_t i = 0; i < old_count; i++)
		if (old[i].state)
			put_slot(watch, old[i]);
	free(old);
}

static void drop_histories(struct line_watch *watch, uint64_t most_turns)
{
	size_t kept = 0;

	VECTOR_FOR_EACH(line, &watch->lines) {
		if (line->history.turn > most_turns) {
			watch->lines.items[kept++] = *line;
			continue;
		}
		watch->histories_size -= sizeof(*line) + line->history.size;
		line_history_deinit(&line->history);
	}
	watch->lines.count = kept;
}

// Keeps only the lines that have changed hands most often. A hot one that is dropped soon returns.
static void drop_cold_lines(struct line_watch *watch)
{
	for (uint64_t turns = 2; watch->histories_size > watch->histories_size_max / 2 ||
				 watch->lines.count > watch->slot_count / 4;
	     turns *= 2)
		drop_histories(watch, turns);
	watch->dropped_lines += watch->used_slots - watch->lines.count;
	watch->used_slots = watch->lines.count;
	memset(watch->slots, 0, watch->slot_count * sizeof(*watch->slots));
	for (uint32_t i = 0; i < watch->lines.count; i++) {
		struct line_key key = watch->lines.items[i].key;

		put_slot(watch, (struct line_slot){ key.number, key.space, SLOT_HAS_HISTORY | i });
	}
}

static void begin_history(struct line_watch *watch, struct line_slot *slot,
			  const struct line_sample *sample)
{
	struct watched_line *line =
		VECTOR_PUSH(&watch->lines, (struct watched_line){ sample->key });
	struct line_history *history = &line->history;

	line_history_init(history, slot->state & (SLOT_USED - 1), slot->state & SLOT_WRITTEN);
	history->address = sample->address - sample->bytes.offset;
	history->physical = sample->key.number << watch->line_bits;
	history->has_physical = sample->key.space == SPACE_PHYSICAL;
	watch->histories_size += sizeof(*line) + history->size;
	slot->state = SLOT_HAS_HISTORY | (uint32_t)(watch->lines.count - 1);
}

static void add_to_history(struct line_watch *watch, struct line_slot *slot,
			   const struct line_sample *sample)
{
	if (!(slot->state & SLOT_HAS_HISTORY))
		begin_history(watch, slot, sample);

	struct line_history *history = &watch->lines.items[slot->state & ~SLOT_HAS_HISTORY].history;

	watch->histories_size -= history->size;
	line_history_add(history, sample->actor, &sample->bytes, sample->amount);
	watch->histories_size += history->size;
	if (watch->histories_size > watch->histories_size_max)
		drop_cold_lines(watch);
}

static void make_room(struct line_watch *watch)
{
	if (watch->slot_count < watch->slots_max)
		grow(watch);
	else if (watch->used_slots > watch->slot_count / 4 * 3)
		drop_cold_lines(watch);
}

static void take_sample(struct line_watch *watch, const struct line_sample *sample)
{
	struct line_slot *slot = probe(watch, sample->key, sample->hash);
	uint32_t user = SLOT_USED | sample->actor;
	uint32_t turn = user | (sample->bytes.writes ? SLOT_WRITTEN : 0);

	if (!slot->state) {
		*slot = (struct line_slot){ sample->key.number, sample->key.space, turn };
		if (++watch->used_slots > watch->slot_count / 2)
			make_room(watch);
	} else if ((slot->state & ~(uint32_t)(SLOT_CHANGED_HANDS | SLOT_WRITTEN)) == user) {
		slot->state |= turn;
	} else if (!(slot->state & (SLOT_HAS_HISTORY | SLOT_CHANGED_HANDS))) {
		slot->state = turn | SLOT_CHANGED_HANDS;
	} else {
		add_to_history(watch, slot, sample);
	}
}

static const struct line_history *history_of(const struct line_watch *watch,
					     const struct line_sample *sample)
{
	uint32_t state = probe(watch, sample->key, sample->hash)->state;

	return state & SLOT_HAS_HISTORY ? &watch->lines.items[state & ~SLOT_HAS_HISTORY].history
					: NULL;
}

// A sample's slot leads to its line, that to its visitors, and one of those to its touches. Each
// comes from memory while earlier samples are taken. `next` is the one to be taken now.
static void fetch_ahead(const struct line_watch *watch, const struct line_sample *next)
{
	const struct line_history *history = history_of(watch, &next[FETCH_DISTANCE]);

	if (history)
		line_history_fetch_touches(history, next[FETCH_DISTANCE].actor);
	history = history_of(watch, &next[2 * FETCH_DISTANCE]);
	if (history)
		line_history_fetch_visitors(history);
	history = history_of(watch, &next[3 * FETCH_DISTANCE]);
	if (history) {
		__builtin_prefetch(&history->visitor_count);
		__builtin_prefetch(&history->size);
	}
	__builtin_prefetch(&watch->slots[home_of(watch, next[4 * FETCH_DISTANCE].hash)]);
}

static void take_samples(void *watch, const void *items, size_t count)
{
	const struct line_sample *samples = items;

	for (size_t i = 0; i < count; i++) {
		if (i + 4 * FETCH_DISTANCE < count)
			fetch_ahead(watch, &samples[i]);
		take_sample(watch, &samples[i]);
	}
}

static bool can_place(const struct trace_thread *thread, const struct memory_access *access)
{
	return access->known & MEMORY_ADDRESS &&
	       (thread_has_own_id(thread) || access->cpu != NO_CPU) &&
	       (access->known & MEMORY_PHYSICAL || (int64_t)access->address < 0 || thread->pid > 0);
}

// Where only some samples have a physical address, the others borrow it, so that a line stays one.
static struct line_key key_of(struct line_watch *watch, const struct trace_thread *thread,
			      const struct memory_access *access)
{
	uint32_t space = (int64_t)access->address < 0 ? SPACE_KERNEL : (uint32_t)thread->pid;
	uint64_t page_from_one = (access->address >> PAGE_BITS) + 1;
	struct line_key own = { access->address >> watch->line_bits, space };

	if (!watch->frames && !(access->known & MEMORY_PHYSICAL))
		return own;
	if (!watch->frames)
		watch->frames = xcalloc(RECENT_PAGES, sizeof(*watch->frames));

	struct page_frame *frame = &watch->frames[hash_of(page_from_one, space) % RECENT_PAGES];

	if (access->known & MEMORY_PHYSICAL)
		*frame = (struct page_frame){ page_from_one, access->physical - access->address,
					      space };
	else if (frame->page_from_one != page_from_one || frame->space != space)
		return own;
	return (struct line_key){ (access->address + frame->distance) >> watch->line_bits,
				  SPACE_PHYSICAL };
}

static struct line_bytes bytes_of(const struct line_watch *watch,
				  const struct memory_access *access)
{
	uint64_t line_size = UINT64_C(1) << watch->line_bits;
	uint64_t offset = access->address & (line_size - 1);

	return (struct line_bytes){
		.object_offset = access->offset,
		.object = access->object,
		.field = access->field,
		.site = access->site,
		.size = (uint16_t)smaller(access->size ?: 1, line_size - offset),
		.offset = (uint8_t)offset,
		.has_size = access->size,
		.reads = access_reads(access),
		.writes = access_writes(access),
	};
}

void line_watch_add(struct line_watch *watch, const struct event *event, uint64_t amount)
{
	const struct trace_thread *thread = &watch->trace->threads.items[event->thread];
	const struct memory_access *access = event->memory;

	if (!can_place(thread, access))
		return;
	if (!watch->placed++)
		watch->relay = relay_create(sizeof(struct line_sample), take_samples, watch);

	struct line_sample *sample = relay_next(watch->relay);

	sample->key = key_of(watch, thread, access);
	if (sample->key.space != SPACE_PHYSICAL && sample->key.space != SPACE_KERNEL) {
		watch->has_separate_processes |=
			watch->virtual_pid && watch->virtual_pid != thread->pid;
		watch->virtual_pid = thread->pid;
	}
	sample->address = access->address;
	sample->amount = amount;
	sample->hash = hash_of(sample->key.number, sample->key.space);
	sample->actor =
		thread_has_own_id(thread) ? event->thread : ACTOR_CPU + access->cpu % ACTOR_CPU;
	sample->bytes = bytes_of(watch, access);
}

void line_watch_finish(struct line_watch *watch)
{
	if (watch->relay)
		relay_destroy(TAKE(watch->relay));
	free(TAKE(watch->slots));
}
