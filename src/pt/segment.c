#include "pt/segment.h"

#include <errno.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "pt/decoder.h"
#include "pt/timing.h"

enum {
	// A PSB and the packets that go with it. Hardware writes under 100 bytes.
	HEADER_SIZE_MAX = 512,
	FIRST_TSC_REACH = 1 << 16,
};

struct pt_cutter pt_cutter_over(const struct pt_stream *stream)
{
	return (struct pt_cutter){ .stream = stream, .seeks_psb = true };
}

void pt_cutter_deinit(struct pt_cutter *cutter)
{
	buffer_deinit(&cutter->rest);
}

bool pt_cutter_is_done(const struct pt_cutter *cutter)
{
	return cutter->piece == cutter->stream->pieces.count && !cutter->rest.size && !cutter->loss;
}

// Whether the next byte, if there is one, does not go on from the last.
static bool is_at_break(const struct pt_cutter *cutter)
{
	return cutter->piece == cutter->stream->pieces.count ||
	       (!cutter->piece_is_begun && cutter->stream->pieces.items[cutter->piece].loss);
}

static struct error *read_piece(struct pt_cutter *cutter, size_t wanted, struct buffer *bytes)
{
	const struct pt_piece *piece = &cutter->stream->pieces.items[cutter->piece];
	size_t size = smaller(wanted, piece->size - cutter->piece_offset);
	ssize_t got = size ? pread(piece->fd, buffer_reserve(bytes, size), size,
				   (off_t)(piece->offset + cutter->piece_offset))
			   : 0;

	if (got < 0)
		return errno == EINTR ? NULL : error_errno("cannot read the PT data");
	if (size && !got)
		return error_new("cannot read the PT data: its file has shrunk");
	bytes->size += (size_t)got;
	cutter->offset += (size_t)got;
	cutter->piece_offset += (size_t)got;
	cutter->piece_is_begun = cutter->piece_offset < piece->size;
	if (!cutter->piece_is_begun) {
		cutter->piece++;
		cutter->piece_offset = 0;
	}
	return NULL;
}

static struct error *fill(struct pt_cutter *cutter, size_t wanted, struct pt_segment *segment)
{
	while (segment->bytes.size < wanted && !is_at_break(cutter)) {
		segment->reference_tsc = cutter->stream->pieces.items[cutter->piece].reference_tsc
						 ?: segment->reference_tsc;
		TRY(read_piece(cutter, wanted - segment->bytes.size, &segment->bytes));
	}
	return NULL;
}

static void drop_front(struct buffer *bytes, size_t size)
{
	if (size < bytes->size)
		memmove(bytes->bytes, bytes->bytes + size, bytes->size - size);
	bytes->size -= size;
}

// Leaves no bytes if there is none before the break.
static struct error *seek_psb(struct pt_cutter *cutter, size_t wanted, struct pt_segment *segment)
{
	struct buffer *bytes = &segment->bytes;

	for (;;) {
		TRY(fill(cutter, wanted + HEADER_SIZE_MAX, segment));

		const uint8_t *psb =
			bytes->size ? pt_first_psb(bytes->bytes, bytes->bytes + bytes->size) : NULL;

		if (psb || is_at_break(cutter)) {
			drop_front(bytes, psb ? (size_t)(psb - bytes->bytes) : bytes->size);
			return NULL;
		}
		drop_front(bytes, bytes->size - (PT_PSB_SIZE - 1));
	}
}

// Ends the segment at its last PSB whose header has been read too.
static bool split(struct pt_cutter *cutter, struct pt_segment *segment)
{
	const uint8_t *start = segment->bytes.bytes, *end = start + segment->bytes.size;
	const uint8_t *psb = pt_last_psb(start + PT_PSB_SIZE, end - HEADER_SIZE_MAX);

	if (!psb)
		return false;
	psb = pt_first_psb(psb, end);
	segment->size = (size_t)(psb - start);
	buffer_put(&cutter->rest, psb, (size_t)(end - psb));
	return true;
}

static struct error *find_end(struct pt_cutter *cutter, size_t wanted, struct pt_segment *segment)
{
	const size_t most = PT_PSB_DISTANCE_MAX + PT_PSB_SIZE + HEADER_SIZE_MAX;

	for (wanted = larger(wanted, segment->bytes.size) + HEADER_SIZE_MAX;;
	     wanted = smaller(2 * wanted, most)) {
		TRY(fill(cutter, wanted, segment));
		segment->size = segment->bytes.size;
		cutter->seeks_psb = is_at_break(cutter);
		if (cutter->seeks_psb || split(cutter, segment))
			return NULL;
		if (wanted >= most) {
			cutter->loss = "PT data was skipped, as it has no PSB packet in 4 MiB";
			cutter->seeks_psb = true;
			return NULL;
		}
	}
}

struct error *pt_cutter_next(struct pt_cutter *cutter, size_t wanted, struct pt_segment *segment)
{
	uint64_t start = cutter->offset - cutter->rest.size;
	struct buffer spare = { segment->bytes.bytes, 0, segment->bytes.capacity };

	*segment = (struct pt_segment){
		.stream = cutter->stream,
		.bytes = cutter->rest,
		.loss = TAKE(cutter->loss),
	};
	cutter->rest = spare;
	buffer_reserve(&segment->bytes, 0); // so that even an empty one has an address
	if (cutter->piece < cutter->stream->pieces.count && is_at_break(cutter)) {
		segment->loss = cutter->stream->pieces.items[cutter->piece].loss;
		cutter->piece_is_begun = true;
	}
	if (cutter->seeks_psb)
		TRY(seek_psb(cutter, wanted, segment));
	segment->offset = cutter->offset - segment->bytes.size;
	if (segment->bytes.size)
		TRY(find_end(cutter, wanted, segment));
	segment->taken = cutter->offset - cutter->rest.size - start;
	return NULL;
}

uint64_t pt_header_tsc(const uint8_t *bytes, size_t size, uint64_t reference_tsc)
{
	struct pt_packet packet;
	int taken;

	for (; (taken = pt_packet_parse(bytes, size, 0, &packet)) > 0; size -= (size_t)taken) {
		if (packet.type == PT_TSC)
			return pt_widen_tsc(packet.payload, reference_tsc);
		bytes += taken;
	}
	return 0;
}

bool pt_stream_first_tsc(const struct pt_stream *stream, uint64_t *tsc)
{
	CLEANUP(pt_cutter_deinit) struct pt_cutter cutter = pt_cutter_over(stream);
	struct pt_segment segment = { 0 };
	struct error *error = NULL;

	while (!error && !segment.size && !pt_cutter_is_done(&cutter))
		error = pt_cutter_next(&cutter, FIRST_TSC_REACH, &segment);
	*tsc = pt_header_tsc(segment.bytes.bytes, segment.size, segment.reference_tsc);
	buffer_deinit(&segment.bytes);
	error_free(error);
	return *tsc != 0;
}
