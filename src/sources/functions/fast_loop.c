// The recorder's hot path. It makes two passes over a batch, one for the stack and one for the
// times, since each alone fits in the registers. The slots may change between the passes, so
// neither relies on what the other has checked.
#include "sources/clock.h"
#include "sources/functions/call_tracker.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// In place of a new frame's start, with the index of its event, until the second pass.
#define START_PENDING (UINT64_C(1) << 63)
// So long before the deadline, the low 32 bits of the ticks tell the time.
#define RECENT_NS (UINT64_C(1) << 28)

enum {
	FRAME_HEADROOM = 64
};

_Static_assert(SITE_ENTER == 0 && SITE_TAIL == SITE_RETURN + 1 && EXIT_RETURN == 0 &&
		       EXIT_TAIL == 1,
	       "an exit's op is its distance from the frame's return word");

// The ticks that a batch may have, in a form that is quick to check. Each slot is checked, since a
// search would land in records' payloads, which bear no time.
struct due_ticks {
	uint32_t most_low;
	uint16_t high;
};

static struct due_ticks due_ticks_from(struct slot first, uint64_t deadline_ticks)
{
	uint16_t high = (uint16_t)(deadline_ticks >> 32), earlier = high - 1;

	return (uint16_t)first.high == earlier
		       ? (struct due_ticks){ UINT32_MAX, earlier }
		       : (struct due_ticks){ (uint32_t)deadline_ticks, high };
}

__attribute__((noinline)) static size_t follow_stack(struct call_tracker *tracker,
						     const volatile struct slot *slots,
						     size_t count, uint64_t deadline_ticks,
						     uint16_t *ops)
{
	const struct frame *last_frame = tracker->frames.items + tracker->frames.capacity - 1;
	const uint16_t *site_ops = tracker->sites->ops;
	const uint32_t site_count = tracker->sites->count;
	const uint64_t floor = tracker->floor;
	struct frame *top = VECTOR_LAST(&tracker->frames);
	const struct due_ticks due =
		due_ticks_from((struct slot){ .high = slots->high }, deadline_ticks);
	size_t taken = 0;

	for (; taken < count; taken++, slots++) {
		const struct slot slot = { slots->low, slots->high };
		uint32_t word = slot_word(slot), op = word - top->return_word;
		uint64_t sp = slot_sp(slot);

		if (UNLIKELY((uint32_t)slot.low > due.most_low || (uint16_t)slot.high != due.high))
			break;
		if (site_kind_of(word) != SITE_ENTER) {
			if (UNLIKELY(op > EXIT_TAIL || sp != top->sp || top->boundary))
				break;
			top--;
		} else {
			uint32_t site = site_function_of(word);

			if (UNLIKELY(site >= site_count || !(op = site_ops[site]) ||
				     sp >= top->sp || sp < floor || top == last_frame))
				break;
			*++top = (struct frame){ sp, START_PENDING | taken, 0, word + SITE_RETURN };
		}
		ops[taken] = (uint16_t)op;
	}
	tracker->frames.count = (size_t)(top - tracker->frames.items) + 1;
	return taken;
}

// `ago` is each event's distance before the deadline. Returns the number of long deltas.
__attribute__((noinline)) static size_t follow_times(const volatile struct slot *slots,
						     size_t count, struct deadline deadline,
						     struct call_room room, uint32_t *ago)
{
	uint32_t *long_delta = room.long_deltas, previous = ago[-1];

	for (size_t i = 0; i < count; i++, slots++) {
		uint32_t age = (uint32_t)deadline.ticks - (uint32_t)slots->low;
		uint32_t ns = (uint32_t)(age * deadline.scale >> CLOCK_SCALE_SHIFT);

		ago[i] = ns = ns < previous ? ns : previous;
		uint32_t delta = previous - ns;

		if (UNLIKELY(delta >= CALL_DELTA_ESCAPE)) {
			*long_delta++ = delta;
			delta = CALL_DELTA_ESCAPE;
		}
		room.deltas[i] = (uint8_t)delta;
		previous = ns;
	}
	return (size_t)(long_delta - room.long_deltas);
}

size_t call_tracker_run(struct call_tracker *tracker, const struct slot *slots, size_t count,
			struct deadline deadline)
{
	uint64_t idle_ns = deadline.ns - call_encoder_time(tracker->encoder);

	if (idle_ns >= RECENT_NS)
		return 0;
	VECTOR_RESERVE(&tracker->frames, tracker->frames.count + FRAME_HEADROOM);

	const struct call_room room = call_encoder_room(tracker->encoder, count);
	const size_t depth = tracker->frames.count;
	uint32_t ago[1 + TRACKER_BATCH_MAX];

	count = follow_stack(tracker, slots, count < room.events ? count : room.events,
			     deadline.ticks, room.ops);
	ago[0] = (uint32_t)idle_ns;
	size_t long_deltas = follow_times(slots, count, deadline, room, ago + 1);

	for (struct frame *frame = VECTOR_LAST(&tracker->frames); frame->start_ns & START_PENDING;
	     frame--)
		frame->start_ns = deadline.ns - ago[1 + (frame->start_ns & ~START_PENDING)];
	tracker->calls += (count + tracker->frames.count - depth) / 2;
	if (tracker->sites->tally)
		call_tally_add_batch(tracker->sites->tally, room.ops, ago + 1, count);
	call_encoder_commit(tracker->encoder, count, long_deltas, deadline.ns - ago[count]);
	return count;
}
