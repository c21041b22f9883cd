#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"

enum {
	SPOOLS_MAX = 4, // more than any command has outputs
};

struct piece {
	STAILQ_ENTRY(piece) link;
	size_t size;
	char bytes[];
};

struct spool {
	dev_t device;
	ino_t inode;
	int fd, failure;
	pthread_t thread;
	STAILQ_HEAD(, piece) pieces;
	size_t size;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct spool spools[SPOOLS_MAX];
static size_t spool_count;
static bool is_spooling;
static FILE *plain_stderr;

static int write_piece(int fd, const struct piece *piece)
{
	for (size_t done = 0; done < piece->size;) {
		ssize_t written = write(fd, piece->bytes + done, piece->size - done);

		if (written > 0)
			done += (size_t)written;
		else if (written == 0)
			return ENOSPC;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ fd, POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return errno;
	}
	return 0;
}

static void *run_spool(void *context)
{
	struct spool *spool = context;

	pthread_mutex_lock(&lock);
	while (is_spooling || spool->size) {
		struct piece *piece = STAILQ_FIRST(&spool->pieces);

		if (!piece) {
			pthread_cond_wait(&changed, &lock);
			continue;
		}
		pthread_mutex_unlock(&lock);
		int failure = spool->failure ?: write_piece(spool->fd, piece);

		pthread_mutex_lock(&lock);
		spool->failure = failure;
		spool->size -= piece->size;
		STAILQ_REMOVE_HEAD(&spool->pieces, link);
		free(piece);
		pthread_cond_broadcast(&changed);
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

static struct spool *find_spool(const struct stat *file)
{
	for (size_t i = 0; i < spool_count; i++)
		if (spools[i].device == file->st_dev && spools[i].inode == file->st_ino)
			return &spools[i];
	return NULL;
}

static struct spool *start_spool(int fd, const struct stat *file)
{
	struct spool *spool = &spools[spool_count];
	sigset_t all, before;

	if (spool_count == SPOOLS_MAX || !(S_ISFIFO(file->st_mode) || S_ISSOCK(file->st_mode) ||
					   (S_ISCHR(file->st_mode) && isatty(fd))))
		return NULL;
	*spool = (struct spool){ file->st_dev, file->st_ino, fcntl(fd, F_DUPFD_CLOEXEC, 0) };
	if (spool->fd < 0)
		return NULL;
	STAILQ_INIT(&spool->pieces);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&spool->thread, NULL, run_spool, spool);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (failure) {
		close(spool->fd);
		return NULL;
	}
	spool_count++;
	return spool;
}

static void add_piece(struct spool *spool, const void *bytes, size_t size)
{
	struct piece *piece = xmalloc(sizeof(*piece) + size);

	piece->size = size;
	memcpy(piece->bytes, bytes, size);
	STAILQ_INSERT_TAIL(&spool->pieces, piece, link);
	spool->size += size;
	pthread_cond_broadcast(&changed);
}

ssize_t spool_write(int fd, const void *bytes, size_t size)
{
	struct stat file;

	if (!__atomic_load_n(&is_spooling, __ATOMIC_ACQUIRE) || !size || fstat(fd, &file))
		return write(fd, bytes, size);
	pthread_mutex_lock(&lock);
	struct spool *spool = is_spooling ? find_spool(&file) ?: start_spool(fd, &file) : NULL;
	int failure = spool ? spool->failure : 0;

	if (spool && !failure)
		add_piece(spool, bytes, size);
	pthread_mutex_unlock(&lock);
	if (!spool)
		return write(fd, bytes, size);
	errno = failure;
	return failure ? -1 : (ssize_t)size;
}

int spool_failure(int fd)
{
	struct stat file;

	pthread_mutex_lock(&lock);
	const struct spool *spool = spool_count && !fstat(fd, &file) ? find_spool(&file) : NULL;
	int failure = spool ? spool->failure : 0;

	pthread_mutex_unlock(&lock);
	return failure;
}

static ssize_t write_to_stderr(void *unused, const char *bytes, size_t size)
{
	ssize_t written = spool_write(STDERR_FILENO, bytes, size);

	return written < 0 ? 0 : written;
}

void spools_begin(void)
{
	FILE *spooled = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_to_stderr });

	if (!spooled)
		return;
	setvbuf(spooled, NULL, _IONBF, 0);
	plain_stderr = stderr;
	stderr = spooled;
	spool_count = 0;
	__atomic_store_n(&is_spooling, true, __ATOMIC_RELEASE);
}

static bool any_holds_more(size_t size)
{
	for (size_t i = 0; i < spool_count; i++)
		if (spools[i].size > size)
			return true;
	return false;
}

bool spools_await(size_t size, uint64_t most_ns)
{
	uint64_t until_ns = monotonic_ns() + most_ns;
	const struct timespec until = timespec_of(until_ns);

	pthread_mutex_lock(&lock);
	while (most_ns && any_holds_more(size) &&
	       !pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until))
		continue;
	bool has_room = !any_holds_more(size);

	pthread_mutex_unlock(&lock);
	return has_room;
}

void spools_end(void)
{
	if (!is_spooling)
		return;
	pthread_mutex_lock(&lock);
	__atomic_store_n(&is_spooling, false, __ATOMIC_RELEASE);
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	for (size_t i = 0; i < spool_count; i++) {
		pthread_join(spools[i].thread, NULL);
		close(spools[i].fd);
	}

	FILE *spooled = stderr;

	stderr = plain_stderr;
	fclose(spooled);
}
