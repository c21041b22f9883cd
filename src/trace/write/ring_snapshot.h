// What a ring held at one moment, as a trace that stands alone. It begins at the ring's horizon,
// and has only the threads that did something or were in a call.
#pragma once

#include "base/cleanup.h"
#include "trace/write/writer.h"

struct ring_snapshot;

// Takes the events up to and including `end_ns`. It is quick, as it shares the ring's memory.
// The writer must outlast it.
struct ring_snapshot *ring_snapshot_create(struct trace_writer *writer, uint64_t end_ns);
void ring_snapshot_destroy(struct ring_snapshot *snapshot);
DEFINE_AUTO_DESTROY(ring_snapshot)

uint64_t ring_snapshot_start_ns(const struct ring_snapshot *snapshot);

void ring_snapshot_add_remark(struct ring_snapshot *snapshot, const char *text);

// Once for each snapshot. Any thread may call it, while the recording goes on.
struct error *ring_snapshot_write(struct ring_snapshot *snapshot, int fd, uint64_t *size);
