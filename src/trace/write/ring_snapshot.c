#include "trace/write/ring_snapshot.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "trace/write/call_cutter.h"
#include "trace/write/event_ring.h"
#include "trace/write/kernel_encoder.h"
#include "trace/write/sample_writer.h"

struct ring_snapshot {
	struct trace_header header;
	struct ring_contents contents;
	struct block_queue open_stacks;
	struct tally_sums tallies;
	uint64_t from_ns, to_ns; // both are included
};

struct copied_thread {
	bool is_listed;
	uint32_t number; // in the output
	uint64_t last_ns;
	struct call_cutter calls, kernel_calls;
};

struct ring_copy {
	struct ring_snapshot *snapshot;
	struct trace_writer *writer;
	struct copied_thread *threads; // as the ring numbers them
	struct map exit_of_pid;        // its time
	struct call_cut cut;
	struct chunk_unpacker unpacker;
	struct buffer payload;
};

struct ring_snapshot *ring_snapshot_create(struct trace_writer *writer, uint64_t end_ns)
{
	struct ring_snapshot *snapshot = NEW(struct ring_snapshot);
	struct event_ring *ring = trace_writer_ring(writer);

	trace_writer_flush(writer);
	for (struct pending_stream *stream = TAILQ_FIRST(&writer->streams); stream;
	     stream = TAILQ_NEXT(stream, link))
		if (stream->list_open_calls)
			stream->list_open_calls(stream);
	*snapshot = (struct ring_snapshot){
		.header = ring->header,
		.contents = event_ring_share(ring),
		.open_stacks = ring->open_stacks,
		.from_ns = ring->contents.horizon_ns,
		.to_ns = larger(end_ns, ring->contents.horizon_ns),
	};
	ring->open_stacks = (struct block_queue){ 0 };
	VECTOR_FOR_EACH(tally, &writer->tallies.list)
		tally_sums_add(&snapshot->tallies, tally->name, tally->amount);
	return snapshot;
}

void ring_snapshot_destroy(struct ring_snapshot *snapshot)
{
	ring_contents_deinit(&snapshot->contents);
	block_queue_deinit(&snapshot->open_stacks);
	tally_sums_deinit(&snapshot->tallies);
	free(snapshot);
}

uint64_t ring_snapshot_start_ns(const struct ring_snapshot *snapshot)
{
	return snapshot->from_ns;
}

void ring_snapshot_add_remark(struct ring_snapshot *snapshot, const char *text)
{
	VECTOR_PUSH(&snapshot->contents.remarks, xstrdup(text));
}

static struct ring_thread *held_thread(const struct ring_copy *copy, uint32_t thread)
{
	return &copy->snapshot->contents.threads.items[thread];
}

static uint32_t list_thread(struct ring_copy *copy, uint32_t thread)
{
	const struct ring_thread *held = held_thread(copy, thread);
	struct copied_thread *copied = &copy->threads[thread];

	if (!copied->is_listed)
		copied->number = trace_writer_add_thread(
			copy->writer, &(struct trace_thread){ held->pid, held->tid, held->name });
	copied->is_listed = true;
	return copied->number;
}

static uint64_t clamp_time(const struct ring_copy *copy, uint64_t time_ns)
{
	const struct ring_snapshot *snapshot = copy->snapshot;

	return smaller(larger(time_ns, snapshot->from_ns), snapshot->to_ns);
}

static void copy_catalog(struct ring_copy *copy)
{
	struct ring_contents *contents = &copy->snapshot->contents;
	struct buffer *records = &copy->payload;

	block_queue_take(&contents->catalog, records, block_queue_size(&contents->catalog));
	for (struct cursor in = cursor_over(records->bytes, records->size, "the catalog");
	     cursor_left(&in);) {
		enum record_tag tag = held_number(&in);
		size_t size = held_number(&in);

		trace_writer_copy_record(copy->writer, tag, in.next, size);
		in.next += size;
	}
	VECTOR_FOR_EACH(remark, &contents->remarks)
		trace_writer_add_remark(copy->writer, *remark);
	VECTOR_FOR_EACH(tally, &copy->snapshot->tallies.list)
		trace_writer_add_tally(copy->writer, tally->name, tally->amount);
}

static void copy_note(struct ring_copy *copy, const struct chunk_header *header)
{
	struct cursor fields = cursor_over(copy->payload.bytes, copy->payload.size, "a note");
	uint64_t time_ns = header->first_ns;

	if (header->count == RECORD_PROCESS && held_number(&fields) == PROCESS_EXIT)
		*map_insert(&copy->exit_of_pid, (uint64_t)held_thread(copy, header->thread)->pid) =
			time_ns;
	// A loss has only one time, but may have reached over an edge.
	if (header->count == RECORD_GAP ||
	    (time_ns >= copy->snapshot->from_ns && time_ns <= copy->snapshot->to_ns))
		trace_writer_copy_note(copy->writer, header->count,
				       list_thread(copy, header->thread), clamp_time(copy, time_ns),
				       &copy->payload);
}

static void copy_calls(struct ring_copy *copy, const struct chunk_header *header)
{
	struct copied_thread *copied = &copy->threads[header->thread];
	struct call_cutter *cutter =
		header->kind == CHUNK_CALLS ? &copied->calls : &copied->kernel_calls;

	if (header->kind == CHUNK_CALLS)
		copied->last_ns = header->last_ns;
	if (!call_cutter_wants(cutter, &copy->cut, header))
		return;
	list_thread(copy, header->thread);
	trace_writer_flush_catalog(copy->writer);
	call_cutter_add(cutter, &copy->cut, copied->number, header, &copy->payload);
}

static void put_event(struct ring_copy *copy, struct event event)
{
	uint64_t end_ns = clamp_time(copy, event.time_ns + event.duration_ns);

	event.thread = list_thread(copy, event.thread);
	event.time_ns = clamp_time(copy, event.time_ns);
	event.duration_ns = end_ns - event.time_ns;
	kernel_encoders_add(copy->writer, &event);
}

static void put_first_state(struct ring_copy *copy, uint32_t thread)
{
	struct ring_thread *held = held_thread(copy, thread);
	const struct sched_change change = { held->state, .cpu = held->cpu,
					     .waker_thread = NO_THREAD };

	if (held->has_state && held->state_ns >= held->after_gap_ns)
		put_event(copy, (struct event){ 0, thread, .type = EVENT_SCHED, .sched = &change });
	held->has_state = false;
}

static void copy_state(struct ring_copy *copy, struct event event)
{
	struct ring_thread *held = held_thread(copy, event.thread);
	struct sched_change change = *event.sched;

	if (event.time_ns < copy->snapshot->from_ns) {
		ring_thread_set_state(held, &event);
		return;
	}
	held->has_state &= event.time_ns > copy->snapshot->from_ns;
	put_first_state(copy, event.thread);
	// The waker's number may have gone to another thread since.
	if (change.waker_kind == WAKER_THREAD && change.waker_thread != NO_THREAD)
		change.waker_thread =
			held_thread(copy, change.waker_thread)->tid == change.waker_tid
				? list_thread(copy, change.waker_thread)
				: NO_THREAD;
	event.sched = &change;
	put_event(copy, event);
}

static void copy_syscall(struct ring_copy *copy, struct event event)
{
	struct syscall call = *event.syscall;

	if (event.time_ns < copy->snapshot->from_ns)
		call.flags |= SYSCALL_BEGAN_EARLIER;
	if (event.time_ns + event.duration_ns > copy->snapshot->to_ns) {
		call.flags |= SYSCALL_NO_RESULT;
		call.result = 0;
	}
	event.syscall = &call;
	put_event(copy, event);
}

static bool is_over_by(const struct event *event, uint64_t time_ns)
{
	return event->time_ns < time_ns && event->time_ns + event->duration_ns <= time_ns;
}

// These name other threads, and are few beside calls, so all of them are encoded anew.
static void copy_events(struct ring_copy *copy, const struct chunk_header *header)
{
	struct kernel_chunk *events = held_chunk_events(&copy->unpacker, header, &copy->payload);

	while (events->columns.left) {
		struct event event = kernel_chunk_next(events);

		if (event.time_ns > copy->snapshot->to_ns)
			return;
		if (event.type == EVENT_SCHED)
			copy_state(copy, event);
		else if (is_over_by(&event, copy->snapshot->from_ns))
			continue;
		else if (event.type == EVENT_SYSCALL)
			copy_syscall(copy, event);
		else
			put_event(copy, event);
	}
}

static void copy_entries(struct ring_copy *copy, struct block_queue *entries)
{
	while (block_queue_size(entries) && !trace_writer_failed(copy->writer)) {
		struct chunk_header header = ring_entry_take(entries, &copy->payload);

		if (header.kind == CHUNK_CATALOG)
			copy_note(copy, &header);
		else if (kind_holds_calls(header.kind))
			copy_calls(copy, &header);
		else
			copy_events(copy, &header);
	}
}

static void put_blocked_call(struct ring_copy *copy, uint32_t thread)
{
	struct ring_thread *held = held_thread(copy, thread);
	uint64_t to_ns = copy->snapshot->to_ns;

	if (!held->is_blocked || held->blocked_ns > to_ns)
		return;
	held->blocked.captures = (struct captures){ held->captures.bytes, held->captures.size };
	copy_syscall(copy, (struct event){ held->blocked_ns, thread, .type = EVENT_SYSCALL,
					   .duration_ns = to_ns + 1 - held->blocked_ns,
					   .syscall = &held->blocked });
}

// A process that has just died may still have its calls open.
static uint64_t thread_end_ns(const struct ring_copy *copy, uint32_t thread)
{
	const uint64_t *exit_ns =
		map_find(&copy->exit_of_pid, (uint64_t)held_thread(copy, thread)->pid);
	uint64_t to_ns = copy->snapshot->to_ns;

	return exit_ns && *exit_ns >= copy->threads[thread].last_ns ? smaller(*exit_ns, to_ns)
								    : to_ns;
}

static void end_threads(struct ring_copy *copy)
{
	for (uint32_t thread = 0; thread < copy->snapshot->contents.threads.count; thread++) {
		struct copied_thread *copied = &copy->threads[thread];

		put_blocked_call(copy, thread);
		if (!copied->is_listed)
			continue;
		put_first_state(copy, thread);
		call_cutter_finish(&copied->calls, &copy->cut, copied->number,
				   thread_end_ns(copy, thread));
		call_cutter_finish(&copied->kernel_calls, &copy->cut, copied->number,
				   copy->snapshot->to_ns);
		call_cutter_deinit(&copied->calls);
		call_cutter_deinit(&copied->kernel_calls);
	}
}

static void ring_copy_deinit(struct ring_copy *copy)
{
	trace_writer_destroy(copy->writer);
	free(copy->threads);
	map_deinit(&copy->exit_of_pid);
	call_cut_deinit(&copy->cut);
	chunk_unpacker_deinit(&copy->unpacker);
	buffer_deinit(&copy->payload);
}

struct error *ring_snapshot_write(struct ring_snapshot *snapshot, int fd, uint64_t *size)
{
	CLEANUP(ring_copy_deinit)
	struct ring_copy copy = {
		.snapshot = snapshot,
		.writer = trace_writer_create(fd, &snapshot->header),
		.threads = xcalloc(snapshot->contents.threads.count + 1, sizeof(*copy.threads)),
	};

	copy.cut = (struct call_cut){ snapshot->from_ns, snapshot->to_ns, &copy.writer->output,
				      &copy.unpacker };
	if (snapshot->from_ns)
		trace_writer_set_beginning(copy.writer, snapshot->from_ns);
	copy_catalog(&copy);
	copy_entries(&copy, &snapshot->contents.entries);
	copy_entries(&copy, &snapshot->open_stacks);
	end_threads(&copy);

	struct error *error = trace_writer_finish(copy.writer, snapshot->to_ns);

	*size = trace_writer_size(copy.writer);
	return error;
}
