#include "trace/write/event_ring.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"

enum {
	// The first remarks describe the whole recording, so they stay.
	FIRST_REMARKS = 64,
	REMARKS_MAX = 256,
	// Threads take memory beside the ring, so there may be one for so many of its bytes.
	BYTES_PER_THREAD = 512,
	THREADS_LEAST = 4096,
	THREADS_MOST = CATALOG_ENTRIES_MAX / 4,
};

static char *copy_text(const char *text)
{
	return xstrdup(text ?: "");
}

struct event_ring *event_ring_create(const struct trace_header *header, uint64_t size)
{
	struct event_ring *ring = NEW(struct event_ring);

	ring->size = size;
	ring->header = (struct trace_header){
		.start_monotonic_ns = header->start_monotonic_ns,
		.start_realtime_ns = header->start_realtime_ns,
		.command = copy_text(header->command),
		.host = copy_text(header->host),
		.kernel = copy_text(header->kernel),
		.weft_version = copy_text(header->weft_version),
		.clock = copy_text(header->clock),
		.sources = copy_text(header->sources),
		.has_arm_calls = header->has_arm_calls,
	};
	return ring;
}

void ring_contents_deinit(struct ring_contents *contents)
{
	block_queue_deinit(&contents->entries);
	block_queue_deinit(&contents->catalog);
	VECTOR_FOR_EACH(thread, &contents->threads)
		buffer_deinit(&thread->captures);
	VECTOR_FOR_EACH(remark, &contents->remarks)
		free(*remark);
	VECTOR_DEINIT(&contents->threads);
	VECTOR_DEINIT(&contents->remarks);
}

void event_ring_destroy(struct event_ring *ring)
{
	const struct trace_header *header = &ring->header;
	const char *texts[] = { header->command,      header->host,  header->kernel,
				header->weft_version, header->clock, header->sources };

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		free((char *)texts[i]);
	ring_contents_deinit(&ring->contents);
	VECTOR_DEINIT(&ring->released);
	free(ring->dropped_gap_reason);
	block_queue_deinit(&ring->open_stacks);
	chunk_unpacker_deinit(&ring->unpacker);
	buffer_deinit(&ring->scratch);
	free(ring);
}

static struct ring_thread *thread_at(const struct event_ring *ring, uint32_t thread)
{
	return &ring->contents.threads.items[thread];
}

void event_ring_rename_thread(struct event_ring *ring, uint32_t thread, const char *name)
{
	struct ring_thread *known = thread_at(ring, thread);

	snprintf(known->name, sizeof(known->name), "%.*s", (int)sizeof(known->name) - 1, name);
}

uint32_t event_ring_add_thread(struct event_ring *ring, const struct trace_thread *thread)
{
	uint32_t number = (uint32_t)ring->contents.threads.count;

	if (ring->released.count)
		number = ring->released.items[--ring->released.count];
	else
		VECTOR_PUSH(&ring->contents.threads, (struct ring_thread){ 0 });
	thread_at(ring, number)->pid = thread->pid;
	thread_at(ring, number)->tid = thread->tid;
	event_ring_rename_thread(ring, number, thread->name);
	return number;
}

bool event_ring_is_done_with(const struct event_ring *ring, uint32_t thread)
{
	return !thread_at(ring, thread)->entries && !thread_at(ring, thread)->encoders;
}

void event_ring_release_thread(struct event_ring *ring, uint32_t thread)
{
	struct ring_thread *known = thread_at(ring, thread);

	known->has_state = known->is_blocked = false;
	VECTOR_PUSH(&ring->released, thread);
}

void event_ring_add_remark(struct event_ring *ring, const char *text)
{
	__auto_type remarks = &ring->contents.remarks;

	VECTOR_FOR_EACH(remark, remarks)
		if (strcmp(*remark, text) == 0)
			return;
	if (remarks->count == REMARKS_MAX) {
		free(remarks->items[FIRST_REMARKS]);
		memmove(&remarks->items[FIRST_REMARKS], &remarks->items[FIRST_REMARKS + 1],
			(--remarks->count - FIRST_REMARKS) * sizeof(char *));
		ring->dropped_remarks++;
	}
	VECTOR_PUSH(remarks, xstrdup(text));
}

void event_ring_note_blocked(struct event_ring *ring, uint32_t thread, uint64_t time_ns,
			     const struct syscall *call)
{
	struct ring_thread *known = thread_at(ring, thread);

	known->is_blocked = true;
	known->blocked_ns = time_ns;
	known->blocked = *call;
	known->captures.size = 0;
	buffer_put(&known->captures, call->captures.bytes, call->captures.size);
}

struct chunk_header ring_entry_take(struct block_queue *entries, struct buffer *payload)
{
	struct chunk_header header;

	block_queue_peek(entries, &header, sizeof(header));
	block_queue_drop(entries, sizeof(header));
	block_queue_take(entries, payload, header.payload_size);
	return header;
}

static struct chunk_header oldest_header(const struct event_ring *ring)
{
	struct chunk_header header;

	block_queue_peek(&ring->contents.entries, &header, sizeof(header));
	return header;
}

void ring_thread_set_state(struct ring_thread *thread, const struct event *change)
{
	thread->has_state = true;
	thread->state = change->sched->state;
	thread->cpu = change->sched->cpu;
	thread->state_ns = change->time_ns;
}

static void drop_states(struct event_ring *ring, struct ring_thread *thread)
{
	struct chunk_header header = ring_entry_take(&ring->contents.entries, &ring->scratch);
	struct kernel_chunk *changes = held_chunk_events(&ring->unpacker, &header, &ring->scratch);

	while (changes->columns.left > 1)
		kernel_chunk_next(changes);

	struct event last = kernel_chunk_next(changes);

	ring_thread_set_state(thread, &last);
}

static void drop_gap(struct event_ring *ring, struct ring_thread *thread)
{
	struct chunk_header header = ring_entry_take(&ring->contents.entries, &ring->scratch);
	struct cursor fields = cursor_over(ring->scratch.bytes, ring->scratch.size, "a gap");

	held_number(&fields);
	free(ring->dropped_gap_reason);
	ring->dropped_gap_reason = xstrdup((const char *)fields.next);
	ring->dropped_gaps++;
	thread->after_gap_ns = larger(thread->after_gap_ns, header.last_ns + 1);
}

static void drop_oldest(struct event_ring *ring)
{
	struct chunk_header header = oldest_header(ring);
	struct ring_thread *thread = thread_at(ring, header.thread);

	if (header.kind == CHUNK_SCHED)
		drop_states(ring, thread);
	else if (header.kind == CHUNK_CATALOG && header.count == RECORD_GAP)
		drop_gap(ring, thread);
	else
		block_queue_drop(&ring->contents.entries, chunk_size(&header));
	ring->contents.horizon_ns = larger(ring->contents.horizon_ns, header.last_ns + 1);
	ring->present_threads -= --thread->entries == 0;
}

static bool is_overfull(const struct event_ring *ring)
{
	return block_queue_size(&ring->contents.entries) > ring->size ||
	       ring->present_threads >
		       smaller(larger(ring->size / BYTES_PER_THREAD, THREADS_LEAST), THREADS_MOST);
}

void event_ring_trim(struct event_ring *ring, uint64_t keep_from_ns)
{
	while (is_overfull(ring) && oldest_header(ring).last_ns < keep_from_ns)
		drop_oldest(ring);
}

void event_ring_add_entry(struct event_ring *ring, struct chunk_header header, const void *payload,
			  size_t size)
{
	struct block_queue *queue = header.count ? &ring->contents.entries : &ring->open_stacks;
	struct ring_thread *thread = thread_at(ring, header.thread);

	header.payload_size = (uint32_t)size;
	block_queue_put(queue, &header, sizeof(header));
	block_queue_put(queue, payload, size);
	if (header.count == 0)
		return;
	ring->present_threads += thread->entries++ == 0;
	ring->newest_ns = larger(ring->newest_ns, header.last_ns);
	if (header.kind == CHUNK_SYSCALLS && header.last_ns > thread->blocked_ns)
		thread->is_blocked = false;
	while (block_queue_size(queue) > ring->size + RING_SLACK)
		drop_oldest(ring);
}

static void share_remarks(const struct event_ring *ring, struct ring_contents *copy)
{
	VECTOR_FOR_EACH(remark, &ring->contents.remarks)
		VECTOR_PUSH(&copy->remarks, xstrdup(*remark));
	if (ring->dropped_remarks)
		VECTOR_PUSH(&copy->remarks, xasprintf("the ring had no room for %s more remarks",
						      format_count(ring->dropped_remarks).text));
	// Its cause may last, as when a program runs untraced.
	if (ring->dropped_gaps)
		VECTOR_PUSH(&copy->remarks,
			    xasprintf("the recording had gaps before this trace begins (%s); the "
				      "last: %s",
				      format_count(ring->dropped_gaps).text,
				      ring->dropped_gap_reason));
}

struct ring_contents event_ring_share(const struct event_ring *ring)
{
	const struct ring_contents *contents = &ring->contents;
	struct ring_contents copy = {
		.entries = block_queue_share(&contents->entries),
		.catalog = block_queue_share(&contents->catalog),
		.horizon_ns = contents->horizon_ns,
	};

	VECTOR_FOR_EACH(thread, &contents->threads) {
		struct buffer *captures = &VECTOR_PUSH(&copy.threads, *thread)->captures;

		*captures = (struct buffer){ 0 };
		if (thread->is_blocked)
			buffer_put(captures, thread->captures.bytes, thread->captures.size);
	}
	share_remarks(ring, &copy);
	return copy;
}
