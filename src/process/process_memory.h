// A process's memory, read-only code included. The handle stays bound to the image that it was
// opened on, so it cannot reach a more privileged one after an exec.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct process_memory {
	int fd;
	pid_t tid;
};

#define NO_PROCESS_MEMORY ((struct process_memory){ .fd = -1 })

struct error *process_memory_init(struct process_memory *memory, pid_t tid);
void process_memory_deinit(struct process_memory *memory);

struct error *process_memory_read(const struct process_memory *memory, uint64_t address,
				  void *bytes, size_t size);
struct error *process_memory_write(const struct process_memory *memory, uint64_t address,
				   const void *bytes, size_t size);

// Returns how much could be read.
size_t process_memory_read_some(const struct process_memory *memory, uint64_t address, void *bytes,
				size_t size);

// The caller frees the path. NULL if it is unreadable or too long.
char *process_memory_read_path(const struct process_memory *memory, uint64_t address);
