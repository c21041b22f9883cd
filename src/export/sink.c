#include "export/sink.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/decimal.h"
#include "base/memory.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16) // the 16 asks zlib for a gzip header
#define GZIP_MEMORY_LEVEL 8

struct error *sink_init(struct sink *sink, int fd, bool gzip)
{
	*sink = (struct sink){ .fd = fd };
	buffer_reserve(&sink->pending, 2 * SINK_BLOCK_SIZE);
	if (!gzip)
		return NULL;

	sink->gzip = NEW(z_stream);
	int status = deflateInit2(sink->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
				  GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
	return status == Z_OK ? NULL : error_new("cannot start to compress: %s", zError(status));
}

void sink_deinit(struct sink *sink)
{
	if (sink->gzip)
		deflateEnd(sink->gzip);
	free(sink->gzip);
	buffer_deinit(&sink->pending);
}

static void write_block(struct sink *sink, const uint8_t *bytes, size_t size)
{
	while (size && !sink->errnum) {
		ssize_t written = write(sink->fd, bytes, size);

		if (written >= 0) {
			bytes += written;
			size -= (size_t)written;
		} else if (errno != EINTR) {
			sink->errnum = errno;
		}
	}
}

static void compress_pending(struct sink *sink, int flush)
{
	z_stream *gzip = sink->gzip;
	uint8_t block[32 * 1024];

	gzip->next_in = sink->pending.bytes;
	gzip->avail_in = (uInt)sink->pending.size;
	do {
		gzip->next_out = block;
		gzip->avail_out = sizeof(block);
		deflate(gzip, flush);
		write_block(sink, block, sizeof(block) - gzip->avail_out);
	} while (gzip->avail_out == 0);
	gzip->next_out = NULL;
}

void sink_drain(struct sink *sink)
{
	if (sink->gzip)
		compress_pending(sink, Z_NO_FLUSH);
	else
		write_block(sink, sink->pending.bytes, sink->pending.size);
	sink->pending.size = 0;
}

struct error *sink_finish(struct sink *sink, const char *name)
{
	sink_drain(sink);
	if (sink->gzip)
		compress_pending(sink, Z_FINISH);
	if (!sink->errnum)
		return NULL;

	errno = sink->errnum;
	struct error *error = error_errno("cannot write to %s", name);
	if (sink->errnum != ENOSPC && sink->errnum != EDQUOT && sink->errnum != EFBIG)
		return error;
	return error_remedy(error, "make room, or export less with --from, --to, -F, -D or -t");
}

void sink_decimal(struct sink *sink, uint64_t value)
{
	char digits[DECIMAL_SIZE_MAX], *end = digits + sizeof(digits);
	const char *first = decimal_before(end, value);

	sink_bytes(sink, first, (size_t)(end - first));
}
