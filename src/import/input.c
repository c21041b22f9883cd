#include "import/input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"

enum {
	// A raw PT buffer may have wrapped, so that its first PSB lies some way in.
	FILE_HEAD_SIZE = 256 * 1024,
	STREAM_HEAD_SIZE = 16,
	COPY_SIZE = 256 * 1024,
};

// With an `offset` of -1 it reads on from where the descriptor is.
static bool read_fully(int fd, off_t offset, size_t size, struct buffer *out)
{
	for (size_t done = 0; done < size;) {
		uint8_t *room = buffer_reserve(out, size - done);
		ssize_t got = offset < 0 ? read(fd, room, size - done)
					 : pread(fd, room, size - done, offset + (off_t)done);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got == 0;
		out->size += (size_t)got;
		done += (size_t)got;
	}
	return true;
}

bool import_read_at(int fd, uint64_t offset, size_t size, struct buffer *out)
{
	return offset > (uint64_t)INT64_MAX - size || read_fully(fd, (off_t)offset, size, out);
}

static struct error *cannot_open(const char *name)
{
	struct error *error = error_errno("cannot open %s", name);

	if (error->errnum != EACCES)
		return error;
	return error_remedy(error,
			    "perf lets only the user who recorded read it: chown it, or use sudo");
}

struct error *import_open_file(const char *path, int *fd, uint64_t *size)
{
	AUTO_CLOSE int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (opened < 0 || fstat(opened, &status) < 0)
		return cannot_open(path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is no regular file", path);
	*fd = take_fd(&opened);
	*size = (uint64_t)status.st_size;
	return NULL;
}

int32_t import_suffix_number(const char *suffix)
{
	if (suffix[0] != '.' || !suffix[1] || (suffix[1] == '0' && suffix[2]) ||
	    suffix[1 + strspn(suffix + 1, "0123456789")])
		return -1;

	long number = strtol(suffix + 1, NULL, 10);

	return number < IMPORT_NUMBERED_MAX ? (int32_t)number : -1;
}

static int compare_suffixes(const void *left, const void *right)
{
	return *(const int32_t *)left - *(const int32_t *)right;
}

struct error *import_list_numbered(const char *prefix, number_list *numbers)
{
	const char *stem = basename(prefix);
	AUTO_FREE char *path =
		stem == prefix ? xstrdup(".") : xstrndup(prefix, (size_t)(stem - prefix));
	DIR *folder = opendir(path);

	if (!folder)
		return error_errno("cannot list %s", path);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int32_t number = strncmp(entry->d_name, stem, strlen(stem)) == 0
					 ? import_suffix_number(entry->d_name + strlen(stem))
					 : -1;

		if (number >= 0)
			VECTOR_PUSH(numbers, number);
	}
	closedir(folder);
	VECTOR_SORT(numbers, compare_suffixes);
	return NULL;
}

void number_list_deinit(number_list *numbers)
{
	VECTOR_DEINIT(numbers);
}

static struct error *enter_folder(struct import_input *input, const char *folder)
{
	close(take_fd(&input->fd));
	free(input->name);
	input->folder = folder;
	input->name = xasprintf("%s/data", folder);

	struct error *error = import_open_file(input->name, &input->fd, &input->size);

	if (error && error->remedy)
		return error;
	return error_remedy(error, "name a folder that perf record made, or a file");
}

struct error *import_input_init(struct import_input *input, const char *path)
{
	bool is_standard = strcmp(path, "-") == 0;
	struct stat status;

	*input = (struct import_input){ xstrdup(is_standard ? "standard input" : path) };
	input->fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				: open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input->fd < 0 || fstat(input->fd, &status) < 0)
		return cannot_open(input->name);
	if (isatty(input->fd))
		return error_remedy(error_new("%s is a terminal", input->name),
				    "name a recording, or pipe one in");
	if (S_ISDIR(status.st_mode))
		TRY(enter_folder(input, path));
	else
		input->is_stream = !S_ISREG(status.st_mode);
	if (!read_fully(input->fd, input->is_stream ? -1 : 0,
			input->is_stream ? STREAM_HEAD_SIZE : FILE_HEAD_SIZE, &input->head))
		return error_errno("cannot read %s", input->name);
	return NULL;
}

void import_input_extend_head(struct import_input *input, size_t size)
{
	if (input->head.size < size)
		read_fully(input->fd, -1, size - input->head.size, &input->head);
}

// /tmp is often in memory, and a recording may not fit there.
static const char *temporary_folder(void)
{
	const char *named = getenv("TMPDIR");

	if (named && *named)
		return named;
	return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static int open_nameless(const char *folder)
{
	AUTO_FREE char *path = xasprintf("%s/weft-import-XXXXXX", folder);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	return fd;
}

static bool write_fully(int fd, const struct buffer *bytes)
{
	for (size_t done = 0; done < bytes->size;) {
		ssize_t written = write(fd, bytes->bytes + done, bytes->size - done);

		if (written < 0 && errno != EINTR)
			return false;
		done += written < 0 ? 0 : (size_t)written;
	}
	return true;
}

static struct error *spool(struct import_input *input)
{
	const char *folder = temporary_folder();
	AUTO_CLOSE int copy = open_nameless(folder);
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };

	buffer_put(&bytes, input->head.bytes, input->head.size);
	while (bytes.size) {
		if (copy < 0 || !write_fully(copy, &bytes))
			return error_remedy(
				error_errno("cannot copy %s to %s", input->name, folder),
				"set TMPDIR to a folder with room for the recording");
		bytes.size = 0;
		if (!read_fully(input->fd, -1, COPY_SIZE, &bytes))
			return error_errno("cannot read %s", input->name);
	}
	close(input->fd);
	input->fd = take_fd(&copy);
	return NULL;
}

struct error *import_input_settle(struct import_input *input)
{
	struct stat status;

	if (input->is_stream)
		TRY(spool(input));
	if (fstat(input->fd, &status) < 0)
		return error_errno("cannot read %s", input->name);
	input->size = (uint64_t)status.st_size;
	input->written = status.st_mtime;
	return NULL;
}

void import_input_deinit(struct import_input *input)
{
	cleanup_close(&input->fd);
	free(input->name);
	buffer_deinit(&input->head);
}
