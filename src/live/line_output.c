#include "live/line_output.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/spool.h"

struct error *line_output_init(struct line_output *output, const char *path)
{
	struct stat status;

	*output = (struct line_output){ .fd = STDERR_FILENO };
	if (path) {
		TRY(private_file_init(&output->file, path));
		output->fd = output->file.fd;
		output->is_own_file = output->file.temporary != NULL;
	}
	output->is_pipe = fstat(output->fd, &status) == 0 &&
			  (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
	return NULL;
}

void line_output_deinit(struct line_output *output)
{
	buffer_deinit(&output->pending);
	private_file_deinit(&output->file);
}

// A longer write to a pipe could be split by one of the program's.
static size_t atomic_size(const uint8_t *lines, size_t size)
{
	if (!lines || size <= PIPE_BUF)
		return size;

	const uint8_t *last = memrchr(lines, '\n', PIPE_BUF);

	if (!last)
		last = memchr(lines, '\n', size);
	return last ? (size_t)(last + 1 - lines) : size;
}

// A full disk takes part of a line.
static void remove_cut_line(const struct line_output *output, size_t written)
{
	const uint8_t *lines = output->pending.bytes, *last = memrchr(lines, '\n', written);
	size_t cut = last ? (size_t)(lines + written - (last + 1)) : written;

	if (cut && ftruncate(output->fd, lseek(output->fd, 0, SEEK_CUR) - (off_t)cut) != 0)
		notice("the last line of %s is cut short", output->file.path);
}

static struct error *write_error(const struct line_output *output, int errnum)
{
	errno = errnum;
	return error_errno("cannot write to %s", output->file.path ?: "standard error");
}

static struct error *write_pending(const struct line_output *output)
{
	for (size_t done = 0; done < output->pending.size;) {
		const uint8_t *next = output->pending.bytes + done;
		size_t left = output->pending.size - done;
		ssize_t written = spool_write(output->fd, next,
					      output->is_pipe ? atomic_size(next, left) : left);

		if (written > 0) {
			done += (size_t)written;
		} else if (written < 0 && errno == EAGAIN) {
			// The program shares the descriptor, and has made it non-blocking.
			poll(&(struct pollfd){ output->fd, POLLOUT }, 1, -1);
		} else if (written == 0 || errno != EINTR) {
			struct error *error = write_error(output, written == 0 ? ENOSPC : errno);

			if (output->is_own_file)
				remove_cut_line(output, done);
			return error;
		}
	}

	int failure = spool_failure(output->fd);

	return failure ? write_error(output, failure) : NULL;
}

static void publish_and_write(struct line_output *output)
{
	struct error *error = NULL;

	if (!output->has_failed)
		error = private_file_publish(&output->file, false) ?: write_pending(output);
	output->pending.size = 0;
	if (!error)
		return;
	output->has_failed = true;
	notice("%s; the program runs on, and no more is shown", error->message);
	error_free(error);
}

void line_output_flush(struct line_output *output)
{
	if (output->pending.size || spool_failure(output->fd))
		publish_and_write(output);
}

void line_output_finish(struct line_output *output)
{
	publish_and_write(output);
}
