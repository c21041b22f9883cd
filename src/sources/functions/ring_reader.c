#include "sources/functions/ring_reader.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "sources/functions/follow.h"
#include "sources/functions/rings.h"
#include "sources/functions/threads.h"
#include "trace/write/kernel_writer.h"

enum {
	NESTING_MAX = 64,
	USUAL_THREAD_STACK = 8 << 20,
};

// The recorder may be stopped between reading the clock and a ring's head, so a slot from the
// future is judged by a fresh reading. This much allows for skew between CPUs.
#define FUTURE_TICKS_MAX (INT64_C(1) << 24)

struct reading {
	struct function_source *source;
	struct ring *ring;
	struct deadline deadline;
	int nesting;
};

// One event or record, copied out of the ring.
struct item {
	struct slot slot;
	union record_payload payload;
	uint64_t time_ns;
};

static void read_ring(const struct reading *reading);

static struct deadline deadline_at(const struct trace_clock *clock, uint64_t ticks)
{
	return (struct deadline){ ticks, trace_clock_ns(clock, ticks), clock->scale };
}

static const struct slot *slot_at(const struct ring *ring, uint64_t position)
{
	return ring_slots(image_pool(ring->image), ring->index) +
	       (position & ring_mask(ring->index)) / sizeof(struct slot);
}

static struct slot copy_slot(const struct ring *ring, uint64_t position)
{
	const volatile struct slot *shared = slot_at(ring, position);

	return (struct slot){ shared->low, shared->high };
}

static void read_other_ring(const struct reading *reading, struct ring *ring, uint64_t ticks)
{
	const struct reading other = { reading->source, ring,
				       deadline_at(reading->source->clock, ticks),
				       reading->nesting + 1 };

	if (other.nesting < NESTING_MAX)
		read_ring(&other);
}

// A coroutine may last have run on another thread.
static void catch_up_other_threads(const struct reading *reading, const struct item *item)
{
	const struct traced_thread *thread = reading->ring->thread;

	VECTOR_FOR_EACH(entry, &reading->source->backlog) {
		const struct traced_thread *other = (*entry)->thread;

		if ((*entry)->image == reading->ring->image && other != thread &&
		    (!other || other->process == thread->process))
			read_other_ring(reading, *entry, slot_ticks(item->slot));
	}
}

// A thread's libc keeps its thread pointer at the top of its stack, but for the first thread.
static struct stack_range own_stack(const struct image *image, const struct record_begin *begin,
				    uint64_t sp)
{
	uint64_t top = begin->thread_pointer, size = begin->stack_size ?: USUAL_THREAD_STACK;
	struct stack_range beneath_pointer = { top > size ? top - size : 0, top };

	return range_holds(beneath_pointer, sp) && (begin->pid != begin->tid || begin->parent_pid)
		       ? beneath_pointer
		       : image->injection.main_stack;
}

static struct traced_thread *continued_thread(const struct reading *reading,
					      const struct item *item)
{
	struct ring *previous = ring_find(reading->ring->image, item->payload.begin.previous_ring);

	if (!previous)
		return NULL;
	read_other_ring(reading, previous, reading->source->clock->now.ticks);
	return previous->thread;
}

static struct traced_thread *new_thread(const struct reading *reading, const struct item *item)
{
	const struct ring *ring = reading->ring;
	struct record_begin ids = item->payload.begin;

	if (ids.foreign_ids)
		translate_ids(reading->source, ring, &ids);
	if (ids.pid <= 0 || ids.tid <= 0)
		return NULL;

	struct traced_thread *thread =
		thread_get(reading->source, ids.pid, ids.tid, ids.parent_pid, item->time_ns);

	if (!thread->rings.count && !thread->is_adopted) {
		call_tracker_close_all(&thread->tracker, 0);
		call_tracker_set_stack(
			&thread->tracker,
			own_stack(ring->image, &item->payload.begin, slot_sp(item->slot)));
		thread->process->executable_inode = ring->image->injection.executable_inode;
	}
	return thread;
}

static bool begin_ring(const struct reading *reading, const struct item *item)
{
	struct ring *ring = reading->ring;

	if (ring->thread)
		return false;
	ring->inner_tid = item->payload.begin.tid;
	ring->thread = item->payload.begin.previous_ring ? continued_thread(reading, item)
							 : new_thread(reading, item);
	if (ring->thread)
		VECTOR_PUSH(&ring->thread->rings, ring);
	return ring->thread;
}

static struct stack_range range_of(struct record_stack stack)
{
	return (struct stack_range){ stack.low, stack.low + stack.size };
}

static void report_slow_call(struct function_source *source, struct traced_thread *thread)
{
	struct slow_call *call = &thread->tracker.slowest;

	if (!call->duration_ns)
		return;
	AUTO_FREE char *name = modules_site_name(&source->modules, call->site);
	AUTO_FREE char *reason =
		xasprintf("%s took %s", name, format_duration(call->duration_ns).text);

	ledger_wish_snapshot(source->ledger, thread->trace_thread, call->end_ns, reason);
	call->duration_ns = 0;
}

static void take_record(const struct reading *reading, enum record_type type,
			const struct item *item)
{
	struct function_source *source = reading->source;
	struct traced_thread *thread = reading->ring->thread;
	const union record_payload *payload = &item->payload;

	switch (type) {
	case RECORD_STALL:
		call_tracker_stall(&thread->tracker,
				   trace_clock_ns(source->clock, payload->value.value),
				   item->time_ns);
		break;
	case RECORD_LOST:
		ring_report_loss(source, reading->ring, payload->value.value);
		break;
	case RECORD_LANDING:
		if (call_tracker_switches(&thread->tracker, slot_sp(item->slot)))
			catch_up_other_threads(reading, item);
		call_tracker_land(&thread->tracker, slot_sp(item->slot), item->time_ns);
		report_slow_call(source, thread);
		break;
	case RECORD_COROUTINE_STACK:
		catch_up_other_threads(reading, item);
		call_tracker_add_side_stack(&thread->tracker, range_of(payload->stack),
					    item->time_ns);
		break;
	case RECORD_SIGNAL_STACK:
		call_tracker_set_signal_stack(&thread->tracker, range_of(payload->stack));
		break;
	case RECORD_NAME:
		thread_rename(source, thread, payload->name.text);
		break;
	case RECORD_SNAPSHOT:
		if (!source->modules.sites.all_off)
			ledger_wish_snapshot(source->ledger, thread->trace_thread, item->time_ns,
					     "the program called weft_snapshot");
		break;
	case RECORD_EXIT:
		process_note_exit(source, thread, (uint8_t)payload->value.value, 0, item->time_ns);
		break;
	default:
		answer_request(source, reading->ring,
			       &(struct request){ type, (uint32_t)slot_sp(item->slot),
						  payload->exec, item->time_ns });
		break;
	}
}

static void watch_heap(const struct reading *reading, const struct item *item, uint32_t word)
{
	struct traced_thread *thread = reading->ring->thread;

	heap_watch_take(&reading->source->heap,
			&(struct allocator_event){ &thread->tracker, &thread->allocating,
						   thread->process->pid, site_function_of(word),
						   site_kind_of(word), slot_sp(item->slot),
						   call_encoder_time(thread->tracker.encoder),
						   &reading->source->modules.values });
}

// `values` is the rest of a RECORD_VALUES, or NULL.
static bool take_event(const struct reading *reading, const struct item *item, uint32_t word,
		       const struct cursor *values)
{
	struct call_tracker *tracker = &reading->ring->thread->tracker;
	struct modules *modules = &reading->source->modules;
	uint32_t site = site_function_of(word);
	enum site_kind kind = site_kind_of(word);
	bool enters = kind == SITE_ENTER || kind == SITE_ENTER_ONLY;

	if (!slot_sp(item->slot) || site >= modules->sites.count)
		return false;
	// It was on its way when the function was switched off.
	if (enters && !site_is_on(&modules->sites, site))
		return true;
	if (enters)
		modules_name_site(modules, site);
	if (call_tracker_switches(tracker, slot_sp(item->slot)))
		catch_up_other_threads(reading, item);
	// Only now, as the other threads' events use the same buffer.
	modules->values.size = 0;
	if (values && !modules_unpack_values(modules, word, *values))
		return false;
	call_tracker_event_with(tracker, site, kind, slot_sp(item->slot), item->time_ns,
				&modules->values);
	if (values && modules->sites.states[site].allocator.is_allocator)
		watch_heap(reading, item, word);
	report_slow_call(reading->source, reading->ring->thread);
	return true;
}

static bool copy_payload(const struct ring *ring, uint32_t slots, struct slot *copy, size_t room)
{
	if (slots > room || slots >= (ring->head - ring->tail) / sizeof(*copy))
		return false;
	for (uint32_t i = 0; i < slots; i++)
		copy[i] = copy_slot(ring, ring->tail + (i + 1) * sizeof(*copy));
	return true;
}

static bool take_values(const struct reading *reading, const struct item *item, uint32_t slots)
{
	struct slot payload[VALUES_RECORD_SLOTS_MAX];

	if (!reading->ring->thread || slots == 0 ||
	    !copy_payload(reading->ring, slots, payload, ARRAY_LENGTH(payload)))
		return false;
	uint32_t word = (uint32_t)payload[0].low;
	struct cursor rest = cursor_over((const uint8_t *)payload + sizeof(word),
					 slots * sizeof(*payload) - sizeof(word), "values");

	return take_event(reading, item, word, &rest);
}

static bool take_mark(const struct reading *reading, const struct item *item, uint32_t slots)
{
	struct slot payload[sizeof(struct record_text) / sizeof(struct slot)] = { 0 };
	char *text = (char *)payload + offsetof(struct record_text, text);
	const struct traced_thread *thread = reading->ring->thread;

	if (!thread || !copy_payload(reading->ring, slots, payload, ARRAY_LENGTH(payload)))
		return false;
	text[RECORD_TEXT_MAX] = '\0';
	if (!reading->source->modules.sites.all_off)
		trace_writer_add_mark(
			reading->source->writer, thread->trace_thread,
			larger(item->time_ns, call_encoder_time(thread->tracker.encoder)),
			&(struct mark){ text, (uint8_t)payload[0].low != 0 });
	return true;
}

// Returns the item's length in slots, or 0 if it cannot be one that the probe wrote.
static uint32_t take_item(const struct reading *reading, struct slot slot)
{
	const struct ring *ring = reading->ring;
	struct item item = { slot,
			     .time_ns = trace_clock_ns(reading->source->clock, slot_ticks(slot)) };
	uint32_t word = slot_word(slot);

	if (!word_is_record(word))
		return ring->thread && take_event(reading, &item, word, NULL);

	uint32_t payload_slots = record_payload_slots(word);

	if (record_type_of(word) == RECORD_VALUES)
		return take_values(reading, &item, payload_slots) ? payload_slots + 1 : 0;
	if (record_type_of(word) == RECORD_TEXT)
		return take_mark(reading, &item, payload_slots) ? payload_slots + 1 : 0;
	if (!copy_payload(ring, payload_slots, item.payload.slots,
			  ARRAY_LENGTH(item.payload.slots)))
		return 0;
	if (record_type_of(word) == RECORD_BEGIN)
		return begin_ring(reading, &item) ? payload_slots + 1 : 0;
	if (!ring->thread)
		return 0;
	take_record(reading, record_type_of(word), &item);
	return payload_slots + 1;
}

// Returns whether to go on.
static bool read_one(const struct reading *reading)
{
	struct function_source *source = reading->source;
	struct ring *ring = reading->ring;
	struct slot slot = copy_slot(ring, ring->tail);
	int64_t age = ticks_between(slot_ticks(slot), reading->deadline.ticks);

	if (age < 0 &&
	    ticks_between(trace_clock_ticks(source->clock), slot_ticks(slot)) < FUTURE_TICKS_MAX)
		return false;

	uint32_t slots = age < 0 ? 0 : take_item(reading, slot);

	if (slots)
		ring->tail += slots * sizeof(slot);
	else
		ring_report_damage(source, ring->image, ring);
	return true;
}

// Returns whether it took all that it was offered.
static bool read_batch(const struct reading *reading)
{
	struct ring *ring = reading->ring;
	uint64_t to_end = ring_size(ring->index) - (ring->tail & ring_mask(ring->index));
	uint64_t unread = ring->head - ring->tail;
	size_t count = (unread < to_end ? unread : to_end) / sizeof(struct slot);

	if (count > TRACKER_BATCH_MAX)
		count = TRACKER_BATCH_MAX;
	size_t taken = call_tracker_run(&ring->thread->tracker, slot_at(ring, ring->tail), count,
					reading->deadline);

	ring->tail += taken * sizeof(struct slot);
	return taken == count;
}

static void read_ring(const struct reading *reading)
{
	struct ring *ring = reading->ring;

	if (ring->being_read || ring->tail == ring->head)
		return;
	ring->being_read = true;
	while (ring->tail != ring->head) {
		if (ring->thread && read_batch(reading))
			ring_publish(ring, false);
		else if (!read_one(reading))
			break;
	}
	ring_publish(ring, true);
	ring->being_read = false;
}

void read_rings(struct function_source *source)
{
	const struct deadline deadline = deadline_at(source->clock, source->clock->now.ticks);

	source->behind = false;
	VECTOR_FOR_EACH(image, &source->images)
		rings_survey(source, *image);
	VECTOR_FOR_EACH(ring, &source->backlog)
		if (ring_check_pace(*ring, deadline.ns - source->read_ns))
			source->busy_ns = deadline.ns;
	source->read_ns = deadline.ns;
	VECTOR_FOR_EACH(ring, &source->backlog)
		read_ring(&(struct reading){ source, *ring, deadline });
	source->backlog.count = 0;
}

void read_round(struct function_source *source)
{
	trace_clock_update(source->clock);
	read_rings(source);
}
