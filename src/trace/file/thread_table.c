#include "trace/file/thread_table.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "trace/file/catalog_reader.h"
#include "trace/file/cut_off.h"
#include "trace/file/placeholders.h"

static bool share_stream(const struct chunk *a, const struct chunk *b)
{
	return a->header.thread == b->header.thread && a->header.kind == b->header.kind;
}

const struct chunk *chunk_previous(const struct trace *trace, const struct chunk *chunk)
{
	return chunk > trace->storage->chunks.items && share_stream(chunk - 1, chunk) ? chunk - 1
										      : NULL;
}

static uint64_t end_position(const struct chunk *chunk)
{
	return chunk ? chunk->header.position + chunk->header.count : 0;
}

uint64_t chunk_missing_before(const struct trace *trace, const struct chunk *chunk)
{
	return chunk->header.position - end_position(chunk_previous(trace, chunk));
}

bool chunk_continues(const struct trace *trace, const struct chunk *chunk)
{
	const struct chunk *previous = chunk_previous(trace, chunk);

	return previous && !previous->bad && chunk_missing_before(trace, chunk) == 0;
}

// `sign` is 1 to add and -1 to take back.
static void tally_gap(struct trace_totals *totals, uint64_t lost, uint64_t sign)
{
	totals->events += sign;
	totals->gaps += sign;
	if (lost == LOST_UNKNOWN)
		totals->unmeasured_gaps += sign;
	else
		totals->lost += sign * lost;
}

static uint64_t *kernel_total(struct trace_totals *totals, enum chunk_kind kind)
{
	return (uint64_t *)((char *)totals + kernel_kinds[kernel_kind_index(kind)].total);
}

static void tally_chunk(struct trace *trace, const struct chunk *chunk, uint64_t sign)
{
	const struct chunk_header *header = &chunk->header;
	struct trace_totals *totals = &trace->totals;

	if (chunk->bad) {
		tally_gap(totals, header->count, sign);
		return;
	}
	if (!kind_holds_calls(header->kind)) {
		totals->events += sign * header->count;
		*kernel_total(totals, header->kind) += sign * header->count;
		return;
	}
	// Streams resume the calls that are open before a run of chunks, and close those after it.
	totals->events += sign * ((uint64_t)header->count + header->depth_after);
	totals->events += (chunk_continues(trace, chunk) ? -sign : sign) * header->depth_before;
	totals->calls += sign * header->calls;
	if (header->kind == CHUNK_KERNEL_CALLS)
		totals->kernel_calls += sign * header->calls;
	totals->stalls += sign * header->stalls;
	totals->stalled_ns += sign * header->stalled_ns;
}

void chunk_condemn(struct trace *trace, struct chunk *chunk, struct error *flaw)
{
	bool is_last = chunk == VECTOR_LAST(&trace->storage->chunks);
	size_t affected = !is_last && share_stream(chunk, chunk + 1) ? 2 : 1;

	trace_note_chunk_damage(trace, chunk, flaw);
	for (size_t i = 0; i < affected; i++)
		tally_chunk(trace, chunk + i, UINT64_MAX);
	chunk->bad = true;
	for (size_t i = 0; i < affected; i++)
		tally_chunk(trace, chunk + i, 1);
}

static int compare_chunks(const void *left, const void *right)
{
	const struct chunk *a = left, *b = right;

	return compare_numbers(a->header.thread, b->header.thread)
		       ?: compare_numbers(a->header.kind, b->header.kind) ?: compare_numbers(a->offset, b->offset);
}

static bool is_plausible(const struct chunk_header *header)
{
	if (header->count == 0 || header->count > CHUNK_OPS_MAX)
		return false;
	if (!kind_holds_calls(header->kind))
		return true;
	if (header->kind == CHUNK_KERNEL_CALLS && header->stalls)
		return false;
	return (uint64_t)header->calls + header->stalls <= header->count &&
	       header->stalled_ns <= header->last_ns - header->first_ns &&
	       header->kept <= header->depth_before && header->depth_before <= CALL_DEPTH_MAX &&
	       header->depth_before <= header->position &&
	       header->depth_after <= header->depth_before + header->count;
}

static bool follows(const struct chunk_header *header, const struct chunk *previous)
{
	return header->first_ns >= previous->header.last_ns &&
	       (header->position > end_position(previous) ||
		(header->position == end_position(previous) &&
		 (!kind_holds_calls(header->kind) ||
		  header->depth_before == previous->header.depth_after)));
}

static struct error *admit(struct trace *trace, const struct chunk *chunk, const struct chunk *last)
{
	const struct chunk_header *header = &chunk->header;

	if (!is_plausible(header))
		return error_new("its counts are impossible");
	if (last && share_stream(last, chunk) && !follows(header, last))
		return error_new("it does not follow its thread's previous chunk");
	TRY(catalog_cover_threads(trace, (uint64_t)header->thread + 1));
	if (kind_holds_accesses(header->kind))
		return catalog_cover_accesses(trace, header);
	if (header->kind == CHUNK_SAMPLES)
		TRY(catalog_cover_counters(trace, header->counters));
	else if (!kind_holds_calls(header->kind))
		return NULL;
	return catalog_cover_functions(trace, header->functions);
}

static bool belongs_to_thread(uint16_t kind)
{
	return kind_holds_calls(kind) || kernel_kind_index(kind) < KERNEL_KINDS;
}

static void keep_threads_chunks(struct trace *trace)
{
	struct trace_storage *storage = trace->storage;
	struct chunk *last = NULL;
	size_t count = 0;

	VECTOR_SORT(&storage->chunks, compare_chunks);
	VECTOR_FOR_EACH(chunk, &storage->chunks) {
		if (!belongs_to_thread(chunk->header.kind))
			continue;

		struct error *flaw = admit(trace, chunk, last);

		if (flaw) {
			trace_note_chunk_damage(trace, chunk, flaw);
			continue;
		}
		last = &storage->chunks.items[count++];
		*last = *chunk;
	}
	storage->chunks.count = count;
}

static void extend_span(struct trace *trace, struct thread_parts *thread, uint64_t first_ns,
			uint64_t last_ns)
{
	thread->end_ns = larger(thread->end_ns, last_ns);
	trace->beginning_ns = smaller(trace->beginning_ns, first_ns);
	trace->duration_ns = larger(trace->duration_ns, last_ns);
}

static void assign_chunks(struct trace *trace)
{
	VECTOR_FOR_EACH(chunk, &trace->storage->chunks) {
		struct thread_parts *thread = &trace->storage->threads[chunk->header.thread];
		struct chunk_run *run = thread_run(thread, chunk->header.kind);

		if (run->count++ == 0)
			run->chunks = chunk;
		trace->has_calls |= kind_holds_calls(chunk->header.kind);
		trace->has_kernel_calls |= chunk->header.kind == CHUNK_KERNEL_CALLS;

		uint64_t missing = chunk_missing_before(trace, chunk);

		if (missing) {
			trace_note_damage(trace, error_new("some of its chunks are missing"));
			tally_gap(&trace->totals, missing, 1);
		}
		tally_chunk(trace, chunk, 1);
		extend_span(trace, thread, chunk->header.first_ns, chunk->header.last_ns);
	}
}

// Notes have no duration, so while they are sorted that field holds their order in the file.
static int compare_times(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return compare_numbers(a->time_ns, b->time_ns)
		       ?: compare_numbers(a->duration_ns, b->duration_ns);
}

static int compare_threads_then_times(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return compare_numbers(a->thread, b->thread) ?: compare_times(a, b);
}

static void sort_notes(struct event *notes, size_t count,
		       int (*compare)(const void *, const void *))
{
	for (size_t i = 0; i < count; i++)
		notes[i].duration_ns = i;
	qsort(notes, count, sizeof(*notes), compare);
	for (size_t i = 0; i < count; i++)
		notes[i].duration_ns = 0;
}

static void assign_notes(struct trace *trace)
{
	size_t count = trace->notes.count;

	if (count == 0)
		return;

	struct event *notes = trace_own(trace, xcalloc(count, sizeof(*notes)));

	memcpy(notes, trace->notes.items, count * sizeof(*notes));
	sort_notes(trace->notes.items, count, compare_times);
	sort_notes(notes, count, compare_threads_then_times);
	for (const struct event *note = notes; note < notes + count; note++) {
		struct thread_parts *thread = &trace->storage->threads[note->thread];

		if (thread->note_count++ == 0)
			thread->notes = note;
		if (note->type == EVENT_GAP)
			tally_gap(&trace->totals, note->gap->lost, 1);
		else
			trace->totals.events++;
		extend_span(trace, thread, note->time_ns, note->time_ns);
	}
}

void thread_table_build(struct trace *trace)
{
	enum file_ending ending = file_ending_of(trace);

	keep_threads_chunks(trace);
	catalog_finish(trace);
	trace->storage->threads =
		trace_own(trace, xcalloc(trace->threads.count, sizeof(struct thread_parts)));
	assign_chunks(trace);
	if (ending != ENDING_WHOLE)
		add_closing_gaps(trace, ending);
	assign_notes(trace);
	trace->duration_ns = larger(trace->duration_ns, trace->beginning_ns);
}
