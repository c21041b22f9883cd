#include "sources/functions/rings.h"

#include "base/memory.h"
#include "base/units.h"
#include "sources/functions/threads.h"

#define COMPLAINT_INTERVAL_NS (100 * NS_PER_MS)
// No real count gets near this.
#define PLAUSIBLE_COUNT_MAX (UINT64_C(1) << 48)

// A ring that would fill within this time is busy.
#define BUSY_FILL_NS (10 * NS_PER_MS)

enum {
	LEAST_BUSY_BYTES = SMALL_RING_SIZE / 8,
	LARGE_RINGS_KEPT = 16, // for threads whose rings are full
};

static struct ring_tail *ring_tail(const struct ring *ring)
{
	return &image_pool(ring->image)->tails[ring->index];
}

void ring_publish(struct ring *ring, bool wake)
{
	SHARED_STORE(ring_tail(ring)->position, ring->tail);
	if (!wake)
		return;
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (SHARED_LOAD(ring_head(ring)->waiting) && SHARED_SWAP(ring_head(ring)->waiting, 0))
		futex_wake_all(&ring_tail(ring)->position);
}

bool ring_take_request(struct ring *ring, uint32_t ticket)
{
	return ticket != TICKET_NONE &&
	       __atomic_compare_exchange_n(&ring_head(ring)->ticket, &ticket, ticket | TICKET_TAKEN,
					   false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

// The flight recorder may have forgotten that thread, and given its number to another.
static uint32_t thread_for_gaps(struct function_source *source, const struct image *image)
{
	uint32_t known = ledger_find_thread(source->ledger, image->pid);

	return known != NO_THREAD ? known
				  : ledger_claim_thread(source->ledger, CLAIMANT_FUNCTIONS,
							image->pid, image->pid, "");
}

// With no thread, the loss may be any process's.
static void miss_allocations(struct function_source *source, struct traced_thread *thread)
{
	uint64_t now = source->clock->now.ns;

	if (!thread) {
		heap_watch_miss(&source->heap, -1, now, now);
		return;
	}
	thread->allocating = (struct allocator_call){ 0 };
	heap_watch_miss(&source->heap, thread->process->pid,
			call_encoder_time(thread->tracker.encoder), now);
}

void ring_report_damage(struct function_source *source, struct image *image, struct ring *ring)
{
	struct traced_thread *thread = ring ? ring->thread : NULL;
	uint64_t now = source->clock->now.ns;

	if (ring) {
		ring->tail = ring->head;
		ring_publish(ring, true);
	}
	if (thread)
		call_tracker_close_all(&thread->tracker, 0);
	miss_allocations(source, thread);
	if (now < image->next_complaint_ns)
		return;
	image->next_complaint_ns = now + COMPLAINT_INTERVAL_NS;
	ledger_add_gap(source->ledger,
		       thread ? thread->trace_thread : thread_for_gaps(source, image), now,
		       LOST_UNKNOWN, "the program overwrote weft's buffers");
}

// Returns how much the counter has grown.
static uint64_t take_count(struct function_source *source, struct image *image, uint64_t total,
			   uint64_t *seen)
{
	uint64_t added = total - *seen;

	*seen = total;
	if (added <= PLAUSIBLE_COUNT_MAX)
		return added;
	ring_report_damage(source, image, NULL);
	return 0;
}

bool ring_report_loss(struct function_source *source, struct ring *ring, uint64_t total)
{
	uint64_t lost = take_count(source, ring->image, total, &ring->lost_seen);
	struct call_tracker *tracker = &ring->thread->tracker;

	if (!lost)
		return false;
	call_tracker_close_all(tracker, 0);
	miss_allocations(source, ring->thread);
	// A probe that may sleep never drops an event, so the count is not its own.
	if (source->injection_options.wait_when_full &&
	    !SHARED_LOAD(image_pool(ring->image)->control.modes)) {
		ring_report_damage(source, ring->image, NULL);
		return true;
	}
	ledger_add_gap(source->ledger, ring->thread->trace_thread,
		       call_encoder_time(tracker->encoder), lost, "the thread's ring was full");
	return true;
}

void image_report_losses(struct function_source *source, struct image *image)
{
	struct pool_control *control = &image_pool(image)->control;
	uint64_t now = source->clock->now.ns;
	uint64_t lost = take_count(source, image, SHARED_LOAD(control->lost_without_ring),
				   &image->lost_seen);

	if (lost) {
		ledger_add_gap(source->ledger, thread_for_gaps(source, image), now, lost,
			       "a thread had no ring: too many were alive, or seccomp hid its id");
		miss_allocations(source, NULL);
	}
	if (take_count(source, image, SHARED_LOAD(control->missed_execs),
		       &image->missed_execs_seen))
		ledger_add_gap(source->ledger, thread_for_gaps(source, image), now, LOST_UNKNOWN,
			       "an exec was missed, as weft was held up or its thread had no ring");
	if (!take_count(source, image, SHARED_LOAD(control->missed_libraries),
			&image->missed_libraries_seen))
		return;
	ledger_add_gap(source->ledger, thread_for_gaps(source, image), now, LOST_UNKNOWN,
		       "new libraries have run untraced, as weft was held up or their thread had "
		       "no ring");
	source->wants_catching_up = true;
}

static void adopt_claimed(struct image *image, uint32_t word)
{
	uint64_t *shared = &image_pool(image)->control.claimed[word];
	uint64_t claimed = SHARED_LOAD(*shared);

	if (image->claimed[word] & ~claimed)
		__atomic_fetch_or(shared, image->claimed[word], __ATOMIC_SEQ_CST);
	for (uint64_t fresh = claimed & ~image->claimed[word]; fresh; fresh &= fresh - 1) {
		struct ring *ring = *VECTOR_PUSH(&image->rings, NEW(struct ring));

		ring->image = image;
		ring->index = word * 64 + (uint32_t)__builtin_ctzll(fresh);
		ring->head = ring->tail =
			SHARED_LOAD(ring_tail(ring)->position) & -sizeof(struct slot);
	}
	image->claimed[word] |= claimed;
}

static void survey_ring(struct function_source *source, struct ring *ring)
{
	ring->head = SHARED_LOAD(ring_head(ring)->position);

	uint64_t unread = ring->head - ring->tail;

	if (unread > ring_size(ring->index) || unread % sizeof(struct slot)) {
		ring_report_damage(source, ring->image, ring);
	} else if (unread) {
		VECTOR_PUSH(&source->backlog, ring);
		source->behind |= unread >= ring_size(ring->index) / 2;
	} else if (SHARED_LOAD(ring_head(ring)->waiting)) {
		ring_publish(ring, true);
	}
}

void rings_survey(struct function_source *source, struct image *image)
{
	struct pool_control *control = &image_pool(image)->control;

	if (SHARED_LOAD(control->recorder) != recorder_token()) {
		SHARED_STORE(control->recorder, recorder_token());
		ring_report_damage(source, image, NULL);
	}
	SHARED_STORE(control->now, source->clock->now.ticks);
	if (!source->declines_requests)
		SHARED_STORE(control->is_held_up, 0);
	for (uint32_t word = 0; word < ARRAY_LENGTH(image->claimed); word++)
		adopt_claimed(image, word);
	VECTOR_FOR_EACH(ring, &image->rings)
		survey_ring(source, *ring);
}

static int free_large_rings(const struct image *image)
{
	_Static_assert(FIRST_LARGE_RING / 64 == (RING_COUNT - 1) / 64, "they share a word");

	return __builtin_popcountll(~image->claimed[FIRST_LARGE_RING / 64] >>
				    FIRST_LARGE_RING % 64);
}

bool ring_check_pace(struct ring *ring, uint64_t elapsed_ns)
{
	uint64_t unread = ring->head - ring->tail;

	if (unread < LEAST_BUSY_BYTES ||
	    elapsed_ns >= BUSY_FILL_NS * unread / ring_size(ring->index))
		return false;
	if (ring->index < FIRST_LARGE_RING && free_large_rings(ring->image) > LARGE_RINGS_KEPT)
		SHARED_STORE(ring_tail(ring)->should_grow, 1);
	return true;
}

struct ring *ring_find(const struct image *image, uint32_t index)
{
	VECTOR_FOR_EACH(ring, &image->rings)
		if ((*ring)->index == index)
			return *ring;
	return NULL;
}

void image_repair(struct image *image)
{
	if (!image->next_complaint_ns)
		return;
	for (size_t i = image->rings.count; i-- > 0;) {
		struct ring *ring = image->rings.items[i];

		if (!ring->thread && ring->tail == ring->head)
			ring_release(ring);
	}
}

void ring_release(struct ring *ring)
{
	struct image *image = ring->image;
	uint64_t bit = UINT64_C(1) << ring->index % 64;
	// Past any limit that a stale writer holds, so that it leaves the gate and sees the change.
	uint64_t position = (ring->head & -sizeof(struct slot)) + 2 * (uint64_t)HUGE_RING_SIZE;

	SHARED_ADD(ring_tail(ring)->generation, 1);
	*ring_head(ring) = (struct ring_head){ position };
	SHARED_STORE(ring_tail(ring)->position, position);
	SHARED_STORE(ring_tail(ring)->should_grow, 0);
	image->claimed[ring->index / 64] &= ~bit;
	__atomic_fetch_and(&image_pool(image)->control.claimed[ring->index / 64], ~bit,
			   __ATOMIC_SEQ_CST);
	VECTOR_FOR_EACH(entry, &image->rings)
		if (*entry == ring)
			*entry = image->rings.items[--image->rings.count];
	free(ring);
}
