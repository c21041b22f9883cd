#include "import/perf_data/pt_pieces.h"

#include "base/cleanup.h"
#include "base/numbers.h"
#include "pt/packet.h"

#define LOSS_BY_TRUNCATION "perf's AUX buffer was full"
#define LOSS_BY_HOLE "a part of the AUX buffer is not in the recording"
#define LOSS_BETWEEN_SNAPSHOTS "nothing was kept between two snapshots"

enum {
	WINDOW_SIZE = 4096,
	// Less than this would be a PSB alone, which is like any other.
	OVERLAP_LEAST = 2 * PT_PSB_SIZE,
	COMPARISONS_PER_BYTE = 16,
};

static struct pt_piece piece_of(const struct aux_chunk *chunk, const char *loss)
{
	return (struct pt_piece){ chunk->fd, chunk->offset, chunk->size, chunk->reference, loss };
}

static void drop_front(struct pt_piece *piece, uint64_t size)
{
	piece->offset += size;
	piece->size -= size;
}

// Passes the next place where the hardware stopped, if it lies before `end`.
static const struct aux_mark *take_stop(const struct aux_buffer *buffer, size_t *passed,
					uint64_t end)
{
	while (*passed < buffer->marks.count && buffer->marks.items[*passed].position < end)
		if (buffer->marks.items[(*passed)++].flags & PERF_AUX_FLAG_TRUNCATED)
			return &buffer->marks.items[*passed - 1];
	return NULL;
}

static void add_chunk(struct pt_stream *stream, struct pt_piece piece, uint64_t position,
		      const struct aux_buffer *buffer, size_t *passed)
{
	for (const struct aux_mark *stop;
	     (stop = take_stop(buffer, passed, position + piece.size));) {
		if (stop->position > position) {
			uint64_t size = smaller(stop->position - position, piece.size);

			VECTOR_PUSH(&stream->pieces, piece)->size = size;
			drop_front(&piece, size);
			position += size;
		}
		piece.loss = LOSS_BY_TRUNCATION;
	}
	VECTOR_PUSH(&stream->pieces, piece);
}

static void join_buffer(const struct aux_buffer *buffer, struct pt_stream *stream)
{
	uint64_t expected = buffer->chunks.items[0].position;
	size_t passed = 0;

	for (size_t i = 0; i < buffer->chunks.count; i++) {
		const struct aux_chunk *chunk = &buffer->chunks.items[i];
		struct pt_piece piece =
			piece_of(chunk, chunk->position > expected ? LOSS_BY_HOLE : NULL);

		piece.size = aux_unpadded_size(buffer, i);
		expected = chunk->position + piece.size;
		add_chunk(stream, piece, chunk->position, buffer, &passed);
	}
	if (take_stop(buffer, &passed, UINT64_MAX))
		VECTOR_PUSH(&stream->pieces, (struct pt_piece){ buffer->chunks.items[0].fd,
								.loss = LOSS_BY_TRUNCATION });
}

void pt_pieces_of_whole_trace(const struct aux_data *aux, struct pt_stream *streams)
{
	for (size_t i = 0; i < aux->buffers.count; i++)
		join_buffer(&aux->buffers.items[i], &streams[i]);
}

// A file that cannot be read gives too few bytes here, and its error when it is decoded.
static void read_front(const struct pt_piece *piece, size_t size, struct buffer *bytes)
{
	bytes->size = 0;
	buffer_reserve(bytes, size);
	import_read_at(piece->fd, piece->offset, smaller(size, piece->size), bytes);
}

// Drops all before the first PSB, or all if there is none.
static void drop_to_psb(struct pt_piece *piece)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };

	for (;; drop_front(piece, WINDOW_SIZE - PT_PSB_SIZE)) {
		read_front(piece, WINDOW_SIZE, &bytes);

		const uint8_t *psb = pt_first_psb(bytes.bytes, bytes.bytes + bytes.size);

		if (psb || bytes.size < WINDOW_SIZE) {
			drop_front(piece, psb ? (uint64_t)(psb - bytes.bytes) : piece->size);
			return;
		}
	}
}

static bool is_prefix(struct pt_piece prefix, struct pt_piece whole, uint64_t *budget)
{
	CLEANUP(buffer_deinit) struct buffer ours = { 0 }, theirs = { 0 };

	if (prefix.size > whole.size)
		return false;
	while (prefix.size) {
		*budget -= smaller(*budget, WINDOW_SIZE);
		read_front(&prefix, WINDOW_SIZE, &ours);
		read_front(&whole, ours.size, &theirs);
		if (!ours.size || ours.size != theirs.size ||
		    memcmp(ours.bytes, theirs.bytes, ours.size) != 0)
			return false;
		drop_front(&prefix, ours.size);
		drop_front(&whole, ours.size);
	}
	return true;
}

// The size of the longest end of `earlier` with which `later` begins, at a PSB.
static uint64_t overlap_of(struct pt_piece earlier, struct pt_piece later)
{
	uint64_t budget = (earlier.size + WINDOW_SIZE) * COMPARISONS_PER_BYTE;

	for (drop_to_psb(&earlier); earlier.size >= OVERLAP_LEAST && budget;
	     drop_to_psb(&earlier)) {
		if (is_prefix(earlier, later, &budget))
			return earlier.size;
		budget -= smaller(budget, PT_PSB_SIZE);
		drop_front(&earlier, PT_PSB_SIZE);
	}
	return 0;
}

// Zeroes at the end may be padding, or part of a packet. The next snapshot has them if they are.
static uint64_t closing_zeroes(struct pt_piece piece)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	size_t count = 0;

	drop_front(&piece, piece.size - smaller(piece.size, AUX_PADDING_MAX));
	read_front(&piece, AUX_PADDING_MAX, &bytes);
	while (count < bytes.size && !bytes.bytes[bytes.size - 1 - count])
		count++;
	return count;
}

// A snapshot is all that the buffer held, so it may repeat much of the one before. Positions do
// not tell how much, since the kernel does not count the times that such a buffer wraps.
static void add_snapshot(struct pt_stream *stream, const struct aux_chunk *previous,
			 const struct aux_chunk *chunk)
{
	struct pt_piece earlier = piece_of(previous, NULL), later = piece_of(chunk, NULL);
	uint64_t zeroes = closing_zeroes(earlier);

	earlier.size -= zeroes;
	drop_to_psb(&later);

	uint64_t overlap = overlap_of(earlier, later);

	if (!overlap) {
		VECTOR_PUSH(&stream->pieces, piece_of(chunk, LOSS_BETWEEN_SNAPSHOTS));
		return;
	}

	struct pt_piece *last = VECTOR_LAST(&stream->pieces);

	last->size -= smaller(zeroes, last->size);
	drop_front(&later, overlap);
	VECTOR_PUSH(&stream->pieces, later);
}

void pt_pieces_of_snapshots(const struct aux_data *aux, struct pt_stream *streams)
{
	for (size_t i = 0; i < aux->buffers.count; i++) {
		const struct aux_chunk *chunks = aux->buffers.items[i].chunks.items;

		VECTOR_PUSH(&streams[i].pieces, piece_of(&chunks[0], NULL));
		for (size_t j = 1; j < aux->buffers.items[i].chunks.count; j++)
			add_snapshot(&streams[i], &chunks[j - 1], &chunks[j]);
	}
}
