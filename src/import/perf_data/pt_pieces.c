#include "import/perf_data/pt_pieces.h"

#include "base/cleanup.h"
#include "base/numbers.h"
#include "pt/packet.h"

#define LOSS_BY_TRUNCATION "perf's AUX buffer was full"
#define LOSS_BY_HOLE "a part of the AUX buffer is not in the recording"
#define LOSS_BETWEEN_SNAPSHOTS "nothing was kept between two snapshots"

enum {
	PADDING_MAX = 7,
	WINDOW_SIZE = 4096,
	// Less than this would be a PSB alone, which is like any other.
	OVERLAP_LEAST = 2 * PT_PSB_SIZE,
	COMPARISONS_PER_BYTE = 16,
};

struct stop {
	size_t buffer;
	uint64_t position;
};

// Where the hardware stopped, in order, and how many of those places are behind.
struct stops {
	VECTOR(struct stop) list;
	size_t passed;
};

static int compare_stops(const void *left, const void *right)
{
	const struct stop *a = left, *b = right;

	return compare_numbers(a->buffer, b->buffer) ?: compare_numbers(a->position, b->position);
}

// Passes the buffer's next stop, if it lies before `end`.
static const struct stop *take_stop(struct stops *stops, size_t buffer, uint64_t end)
{
	if (stops->passed == stops->list.count ||
	    compare_stops(&stops->list.items[stops->passed], &(struct stop){ buffer, end }) >= 0)
		return NULL;
	return &stops->list.items[stops->passed++];
}

static struct pt_piece piece_of(const struct aux_chunk *chunk, const char *loss)
{
	return (struct pt_piece){ chunk->fd, chunk->offset, chunk->size, chunk->reference, loss };
}

static void drop_front(struct pt_piece *piece, uint64_t size)
{
	piece->offset += size;
	piece->size -= size;
}

// A packet may go on in the next chunk, whose position tells how much of this one is padding.
static uint64_t unpadded_size(const struct aux_chunk *chunk, const struct aux_chunk *next)
{
	uint64_t size = next ? next->position - chunk->position : chunk->size;

	return size && size <= chunk->size && chunk->size - size <= PADDING_MAX ? size
										: chunk->size;
}

static void add_chunk(struct pt_stream *stream, struct pt_piece piece, uint64_t position,
		      struct stops *stops, size_t buffer)
{
	for (const struct stop *stop; (stop = take_stop(stops, buffer, position + piece.size));) {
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

static void join_buffer(const struct aux_data *aux, size_t index, struct stops *stops,
			struct pt_stream *stream)
{
	const struct aux_buffer *buffer = &aux->buffers.items[index];
	uint64_t expected = buffer->chunks.items[0].position;
	bool ends_in_loss = false;

	VECTOR_FOR_EACH(chunk, &buffer->chunks) {
		struct pt_piece piece =
			piece_of(chunk, chunk->position > expected ? LOSS_BY_HOLE : NULL);

		piece.size = unpadded_size(chunk,
					   chunk < VECTOR_LAST(&buffer->chunks) ? chunk + 1 : NULL);
		expected = chunk->position + piece.size;
		add_chunk(stream, piece, chunk->position, stops, index);
	}
	while (take_stop(stops, index + 1, 0))
		ends_in_loss = true;
	if (ends_in_loss)
		VECTOR_PUSH(&stream->pieces, (struct pt_piece){ buffer->chunks.items[0].fd,
								.loss = LOSS_BY_TRUNCATION });
}

void pt_pieces_of_whole_trace(const struct aux_data *aux, struct pt_stream *streams)
{
	struct stops stops = { 0 };

	VECTOR_FOR_EACH(truncation, &aux->truncations)
		VECTOR_PUSH(&stops.list, (struct stop){ aux_data_buffer_of(aux, truncation),
							truncation->position });
	VECTOR_SORT(&stops.list, compare_stops);
	for (size_t i = 0; i < aux->buffers.count; i++)
		join_buffer(aux, i, &stops, &streams[i]);
	VECTOR_DEINIT(&stops.list);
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

	drop_front(&piece, piece.size - smaller(piece.size, PADDING_MAX));
	read_front(&piece, PADDING_MAX, &bytes);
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
