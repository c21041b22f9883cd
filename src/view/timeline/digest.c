#include "view/timeline/digest.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"
#include "trace/cut_syscall.h"
#include "trace/file/kernel_chunk.h"
#include "trace/file/thread_table.h"

struct digesting {
	const struct trace *trace;
	const struct digest_order *orders;
	size_t count;
	const struct event *note, *notes_end; // the thread's, from the current state on
	struct item state;                    // whose value is NO_VALUE before the first
};

enum track track_of_kind(enum chunk_kind kind)
{
	switch (kind) {
	case CHUNK_SYSCALLS:
		return TRACK_SYSCALLS;
	case CHUNK_SCHED:
		return TRACK_STATES;
	case CHUNK_CUSTOM:
	case CHUNK_MARKS:
		return TRACK_MARKS;
	case CHUNK_SAMPLES:
		return TRACK_SAMPLES;
	case CHUNK_MEMORY:
		return TRACK_MEMORY;
	default:
		return TRACKS;
	}
}

uint64_t chunk_reach_ns(const struct trace *trace, const struct chunk *chunk)
{
	struct thread_parts *thread = &trace->storage->threads[chunk->header.thread];

	if (chunk->header.kind != CHUNK_SCHED)
		return chunk->header.last_ns;
	if (chunk + 1 == chunks_end(thread_run(thread, CHUNK_SCHED)))
		return thread->end_ns;
	return chunk_missing_before(trace, chunk + 1) ? chunk->header.last_ns
						      : chunk[1].header.first_ns;
}

static struct scale scale_of(const struct digest_order *order)
{
	return (struct scale){ order->window, order->grain_ns, order->grain_ns, order->grain_ns };
}

static void add_span(const struct digesting *digesting, struct item span)
{
	span.weight = span.end_ns - span.start_ns;
	for (size_t i = 0; i < digesting->count; i++) {
		struct scale scale = scale_of(&digesting->orders[i]);

		row_add_span(&digesting->orders[i].digest->items, &scale, span);
	}
}

static void add_point(const struct digesting *digesting, enum track track, uint64_t time_ns,
		      int64_t value, const char *text)
{
	struct item point = { time_ns, time_ns, value, .weight = 1 };

	for (size_t i = 0; i < digesting->count; i++) {
		struct digest *digest = digesting->orders[i].digest;
		struct scale scale = scale_of(&digesting->orders[i]);
		struct row *row = track == TRACK_WAKEUPS ? &digest->wakeups : &digest->items;
		struct item *added = row_add_point(row, &scale, point, track_rule(track));

		if (added && text) {
			uint32_t number = text_set_add(&digest->texts, text);

			added->text = digest->texts.texts.items[number];
		}
	}
}

static void add_syscall(const struct digesting *digesting, const struct event *event)
{
	const struct syscall *call = event->syscall;

	add_span(digesting,
		 (struct item){ event->time_ns, event->time_ns + event->duration_ns,
				(int64_t)call->abi << 32 | call->number,
				(call->flags & (SYSCALL_BEGAN_EARLIER | SYSCALL_CUT_AT_START)
					 ? ITEM_CUT_START
					 : 0) |
					(call->flags & (SYSCALL_NO_RESULT | SYSCALL_CUT_AT_END)
						 ? ITEM_CUT_END
						 : 0) |
					(syscall_failed(call) ? ITEM_FAILED : 0) });
}

// A gap ends it sooner, as the next change may be among what was lost.
static void end_state(struct digesting *digesting, uint64_t end_ns, uint32_t flags)
{
	struct item *state = &digesting->state;

	if (state->value == NO_VALUE)
		return;
	state->end_ns = end_ns;
	state->flags = flags;
	for (; digesting->note != digesting->notes_end && digesting->note->time_ns < end_ns;
	     digesting->note++) {
		if (digesting->note->type == EVENT_GAP &&
		    digesting->note->time_ns > state->start_ns) {
			state->end_ns = digesting->note->time_ns;
			state->flags = ITEM_CUT_END;
			break;
		}
	}
	add_span(digesting, *state);
}

static void add_change(struct digesting *digesting, const struct event *event)
{
	const struct sched_change *change = event->sched;
	bool is_traced = change->waker_kind == WAKER_THREAD && change->waker_thread != NO_THREAD;

	end_state(digesting, event->time_ns, 0);
	digesting->state = (struct item){ .start_ns = event->time_ns, .value = change->state };
	if (is_traced)
		add_point(digesting, TRACK_WAKEUPS, event->time_ns, change->waker_thread,
			  digesting->trace->threads.items[change->waker_thread].name);
	else if (change->waker_kind != WAKER_NONE)
		add_point(digesting, TRACK_WAKEUPS, event->time_ns, NO_VALUE,
			  change->waker_kind == WAKER_THREAD ? change->waker_name
							     : waker_kind_name(change->waker_kind));
}

static void add_event(void *context, const struct event *event)
{
	struct digesting *digesting = context;

	switch (event->type) {
	case EVENT_SYSCALL:
		add_syscall(digesting, event);
		break;
	case EVENT_SCHED:
		add_change(digesting, event);
		break;
	case EVENT_CUSTOM:
		add_point(digesting, TRACK_MARKS, event->time_ns, NO_VALUE, event->custom->name);
		break;
	case EVENT_MARK:
		add_point(digesting, TRACK_MARKS, event->time_ns, NO_VALUE, event->mark->text);
		break;
	case EVENT_SAMPLE:
		add_point(digesting, TRACK_SAMPLES, event->time_ns, NO_VALUE, NULL);
		break;
	case EVENT_MEMORY:
		add_point(digesting, TRACK_MEMORY, event->time_ns,
			  event->memory->known & MEMORY_LATENCY ? (int64_t)event->memory->latency
								: NO_VALUE,
			  NULL);
		break;
	default:
		break;
	}
}

// A vector's spare room would be most of a digest.
static void trim(struct row *row)
{
	if (row->items.count == 0)
		return;
	row->items.capacity = row->items.count;
	row->items.items = xreallocarray(row->items.items, row->items.count, sizeof(struct item));
}

void digests_make(struct trace *trace, struct chunk *chunk, const struct digest_order *orders,
		  size_t count)
{
	const struct thread_parts *thread = &trace->storage->threads[chunk->header.thread];
	struct digesting digesting = { trace, orders, count, .state.value = NO_VALUE };
	bool is_last =
		chunk + 1 == chunks_end(&thread->kernel[kernel_kind_index(chunk->header.kind)]);

	if (thread->note_count) {
		digesting.note =
			thread->notes + COUNT_LEADING(note, thread->notes, thread->note_count,
						      note->time_ns < chunk->header.first_ns);
		digesting.notes_end = thread->notes + thread->note_count;
	}
	kernel_chunk_visit(trace, chunk, (struct event_visitor){ add_event, &digesting });
	end_state(&digesting, chunk_reach_ns(trace, chunk),
		  is_last || chunk_missing_before(trace, chunk + 1) ? ITEM_CUT_END : 0);
	for (size_t i = 0; i < count; i++) {
		trim(&orders[i].digest->items);
		trim(&orders[i].digest->wakeups);
	}
}

size_t digest_size(const struct digest *digest)
{
	size_t size =
		(digest->items.items.count + digest->wakeups.items.count) * sizeof(struct item) +
		digest->texts.numbers.capacity * sizeof(struct map_entry);

	VECTOR_FOR_EACH(text, &digest->texts.texts)
		size += strlen(*text) + 4 * sizeof(*text);
	return size;
}

void digest_deinit(struct digest *digest)
{
	VECTOR_DEINIT(&digest->items.items);
	VECTOR_DEINIT(&digest->wakeups.items);
	text_set_deinit(&digest->texts);
	*digest = (struct digest){ 0 };
}
