#include "export/parquet/overlap.h"

#include "base/search.h"
#include "tables/calls.h"
#include "trace/file/storage.h"

void overlap_deinit(struct overlap *overlap)
{
	VECTOR_DEINIT(&overlap->calls);
	VECTOR_DEINIT(&overlap->kept);
}

static uint64_t time_in(const struct overlap *overlap, const struct row *row, unsigned column)
{
	return (uint64_t)row->cells[column] -
	       selection_time_origin(overlap->whole->selection, overlap->trace);
}

static void list_piece(struct overlap *overlap, struct trace *trace,
		       const struct row_request *earlier, const struct row_bounds *piece)
{
	AUTO_DESTROY(row_cursor) struct row_cursor *cursor = row_cursor_create(trace, earlier);
	const struct row *rows;

	for (size_t count; (count = row_cursor_next(cursor, &rows));) {
		for (const struct row *row = rows; row < rows + count; row++) {
			struct held_call call = { (uint64_t)row->cells[CALLS_DEPTH],
						  time_in(overlap, row, CALLS_END) };

			if (row->thread == piece->first_thread && !row->cells[CALLS_KERNEL] &&
			    call.end_ns >= piece->times.from_ns)
				VECTOR_PUSH(&overlap->calls, call);
		}
	}
}

static struct error *list_earlier_parts(struct overlap *overlap, const struct row_bounds *piece)
{
	overlap->is_listed = true;
	for (struct table_part part = overlap->part; --part.number;) {
		struct row_request earlier[PART_PIECES];
		size_t count = part_requests(overlap->trace, overlap->whole, part, earlier);
		AUTO_DESTROY(trace) struct trace *unread = NULL;

		if (count == 0)
			continue;
		if (earlier[count - 1].bounds.end_thread <= piece->first_thread)
			break;
		// Where a reader leaps depends on the damage that it has met.
		TRY(trace_open_part(overlap->trace->path, overlap->trace->file_size, &unread));
		for (size_t i = 0; i < count; i++)
			list_piece(overlap, unread, &earlier[i], piece);
	}
	return NULL;
}

// The chunk after a damaged one, if the row may be of a call that is open where that begins.
static const struct chunk *resuming_chunk(const struct overlap *overlap, const struct row *row)
{
	if (!row->cells[CALLS_RESUMED] || row->cells[CALLS_KERNEL])
		return NULL;

	const struct chunk_run *run = &overlap->trace->storage->threads[row->thread].calls;
	uint64_t start_ns = time_in(overlap, row, CALLS_START);
	size_t at =
		COUNT_LEADING(chunk, run->chunks, run->count, chunk->header.first_ns < start_ns);

	for (; at < run->count && run->chunks[at].header.first_ns == start_ns; at++)
		if (at > 0 && run->chunks[at - 1].bad && !run->chunks[at].bad)
			return &run->chunks[at];
	return NULL;
}

static bool take_held_call(struct overlap *overlap, const struct row *row,
			   const struct chunk *chunk)
{
	// The outer calls that the chunk takes over are lost to this part, and not counted.
	uint64_t depth = (uint64_t)row->cells[CALLS_DEPTH] + chunk->header.kept;

	VECTOR_FOR_EACH(call, &overlap->calls) {
		if (call->depth == depth && call->end_ns >= chunk->header.first_ns &&
		    call->resumed_in != chunk) {
			call->resumed_in = chunk;
			return true;
		}
	}
	return false;
}

struct error *overlap_remove(struct overlap *overlap, const struct row_bounds *piece,
			     const struct row **rows, size_t *count)
{
	const struct row_request *whole = overlap->whole;

	if (!overlap->trace->damage || whole->table != TABLE_CALLS || !calls_may_leap(whole))
		return NULL;
	overlap->kept.count = 0;
	for (const struct row *row = *rows; row < *rows + *count; row++) {
		const struct chunk *chunk = resuming_chunk(overlap, row);

		if (chunk && !overlap->is_listed)
			TRY(list_earlier_parts(overlap, piece));
		if (!chunk || !take_held_call(overlap, row, chunk))
			VECTOR_PUSH(&overlap->kept, *row);
	}
	*rows = overlap->kept.items;
	*count = overlap->kept.count;
	return NULL;
}
