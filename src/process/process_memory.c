#include "process/process_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "process/proc.h"

struct error *process_memory_init(struct process_memory *memory, pid_t tid)
{
	*memory = (struct process_memory){ proc_open(tid, "mem", O_RDWR), tid };
	return memory->fd < 0 ? error_errno("cannot open the memory of process %d", tid) : NULL;
}

void process_memory_deinit(struct process_memory *memory)
{
	cleanup_close(&memory->fd);
	memory->fd = -1;
}

static struct error *check_transfer(const struct process_memory *memory, const char *verb,
				    uint64_t address, ssize_t done, size_t size)
{
	if (done == (ssize_t)size)
		return NULL;
	if (done >= 0)
		errno = done ? EFAULT : ESRCH;
	return error_errno("cannot %s the memory of process %d at %#" PRIx64, verb, memory->tid,
			   address);
}

struct error *process_memory_read(const struct process_memory *memory, uint64_t address,
				  void *bytes, size_t size)
{
	return check_transfer(memory, "read", address,
			      pread(memory->fd, bytes, size, (off_t)address), size);
}

struct error *process_memory_write(const struct process_memory *memory, uint64_t address,
				   const void *bytes, size_t size)
{
	return check_transfer(memory, "write", address,
			      pwrite(memory->fd, bytes, size, (off_t)address), size);
}

size_t process_memory_read_some(const struct process_memory *memory, uint64_t address, void *bytes,
				size_t size)
{
	ssize_t done = pread(memory->fd, bytes, size, (off_t)address);

	return done > 0 ? (size_t)done : 0;
}

char *process_memory_read_path(const struct process_memory *memory, uint64_t address)
{
	char path[PATH_MAX];
	size_t size = process_memory_read_some(memory, address, path, sizeof(path));

	return memchr(path, '\0', size) ? xstrdup(path) : NULL;
}
