// Where a thread's tracks lie in the file.
#pragma once

#include "trace/file/storage.h"
#include "view/query.h"

struct track_chunks {
	enum track track;
	enum chunk_kind kind;
};

// In the order of drawing. A track may have two entries, and one that lies in notes has none.
static const struct track_chunks track_chunks[] = {
	{ TRACK_STATES, CHUNK_SCHED },      { TRACK_CALLS, CHUNK_CALLS },
	{ TRACK_SYSCALLS, CHUNK_SYSCALLS }, { TRACK_KERNEL, CHUNK_KERNEL_CALLS },
	{ TRACK_MEMORY, CHUNK_MEMORY },     { TRACK_MEMORY, CHUNK_BRANCHES },
	{ TRACK_SAMPLES, CHUNK_SAMPLES },   { TRACK_MARKS, CHUNK_MARKS },
	{ TRACK_MARKS, CHUNK_CUSTOM },
};
