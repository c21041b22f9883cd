// Keeps a reader that is slow or stuck from blocking its writer. Between `spools_begin` and
// `spools_end`, what goes to a pipe, socket or terminal, through `stderr` too, is queued for a
// thread of that file's own. The writer bounds the queues, by making no more while they are full.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

void spools_begin(void);

// As write(2), but it may fail for an earlier write. What is queued goes out in the same pieces.
ssize_t spool_write(int fd, const void *bytes, size_t size);

// The errno with which a queued write to that file has failed, or 0.
int spool_failure(int fd);

// False if some queue still holds more than `size` bytes after that time.
bool spools_await(size_t size, uint64_t most_ns);

// Waits until all is written.
void spools_end(void);
