// Puts a record of any size together, in the form of trace/syscall.h's captures. The functions are
// global, so that the verifier checks each once.
#pragma once

#include "sources/kernel/bpf/tasks.h"

// These repeat trace/syscall.h, which needs a C library.
enum {
	SLOT_INPUT = 0,
	SLOT_OUTPUT = 8,
	SLOT_PATH = 16,
	SLOT_RESULT_PATH = 24,
	SLOT_PEER = 25,
};

enum {
	CAPTURE_WHOLE,
	CAPTURE_TRUNCATED,
	CAPTURE_UNREADABLE,
};

enum {
	CAPTURE_HEADER_SIZE = 6,
	SCRATCH_FULL = 6 * CAPTURE_SIZE_LIMIT, // no more is added once this much is used
	SCRATCH_SIZE = SCRATCH_FULL + CAPTURE_SIZE_LIMIT + 64,
};

// A program may be preempted by another, but never by itself, so each has its own.
enum scratch_owner {
	SCRATCH_AT_ENTRY,
	SCRATCH_AT_EXIT,
	SCRATCH_AT_EXEC,
	SCRATCH_OWNERS,
};

struct scratch {
	__u32 used;
	__u32 open; // where the current capture's header lies
	struct call_record record;
	__u8 bytes[SCRATCH_SIZE];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SCRATCH_OWNERS);
	__type(key, __u32);
	__type(value, struct scratch);
} weft_scratch SEC(".maps");

static __always_inline struct scratch *scratch_of(__u32 owner)
{
	return bpf_map_lookup_elem(&weft_scratch, &owner);
}

// Keeps the compiler from hiding the bound from the verifier.
#define AT_MOST(value, most)                                                                       \
	({                                                                                         \
		__u64 bounded = (value);                                                           \
		asm volatile("" : "+r"(bounded));                                                  \
		if (bounded > (most))                                                              \
			bounded = (most);                                                          \
		asm volatile("" : "+r"(bounded));                                                  \
		bounded;                                                                           \
	})

static __always_inline __u8 *scratch_end(struct scratch *scratch)
{
	return scratch->bytes + AT_MOST(scratch->used, SCRATCH_FULL + CAPTURE_HEADER_SIZE);
}

__noinline int begin_capture(__u32 owner, __u32 slot)
{
	struct scratch *scratch = scratch_of(owner);

	if (!scratch || scratch->used > SCRATCH_FULL)
		return false;
	*scratch_end(scratch) = slot;
	scratch->open = scratch->used;
	scratch->used += CAPTURE_HEADER_SIZE;
	return true;
}

// Returns `state`.
__noinline int end_capture(__u32 owner, __u32 state)
{
	struct scratch *scratch = scratch_of(owner);

	if (!scratch)
		return state;
	__u8 *header = scratch->bytes + AT_MOST(scratch->open, SCRATCH_FULL);

	if (state == CAPTURE_UNREADABLE)
		scratch->used = scratch->open + CAPTURE_HEADER_SIZE;
	__u32 size = scratch->used - scratch->open - CAPTURE_HEADER_SIZE;

	header[1] = state;
	__builtin_memcpy(header + 2, &size, sizeof(size));
	return state;
}

// These two add to the current capture, and return its state.
__noinline int append_bytes(__u32 owner, __u64 address, __u64 size, __u32 limit)
{
	struct scratch *scratch = scratch_of(owner);

	if (!scratch || scratch->used > SCRATCH_FULL + CAPTURE_HEADER_SIZE)
		return CAPTURE_TRUNCATED;
	__u64 taken = AT_MOST(size < limit ? size : limit, CAPTURE_SIZE_LIMIT);

	if (bpf_probe_read_user(scratch_end(scratch), taken, (const void *)address))
		return CAPTURE_UNREADABLE;
	scratch->used += taken;
	return taken < size ? CAPTURE_TRUNCATED : CAPTURE_WHOLE;
}

enum string_flag {
	STRING_IN_KERNEL = 1 << 0,
	STRING_WITH_NUL = 1 << 1,
};

__noinline int append_string(__u32 owner, __u64 address, __u32 limit, __u32 flags)
{
	struct scratch *scratch = scratch_of(owner);

	if (!scratch || scratch->used > SCRATCH_FULL + CAPTURE_HEADER_SIZE)
		return CAPTURE_TRUNCATED;
	// One byte more tells a string that fits from one that does not.
	__u64 most = AT_MOST(limit, CAPTURE_SIZE_LIMIT);
	__u8 *end = scratch_end(scratch);
	long size = flags & STRING_IN_KERNEL
			    ? bpf_probe_read_kernel_str(end, most + 2, (const void *)address)
			    : bpf_probe_read_user_str(end, most + 2, (const void *)address);

	if (size < 0)
		return CAPTURE_UNREADABLE;
	// Older kernels, 6.12 among them, do not count the NUL of a program's empty string.
	size += !size;
	bool fits = (__u64)size - 1 <= most;

	if (!fits)
		end[most] = 0;
	scratch->used += (fits ? size - 1 : most) + !!(flags & STRING_WITH_NUL);
	return fits ? CAPTURE_WHOLE : CAPTURE_TRUNCATED;
}

static __always_inline bool emit_scratch(struct task_mark *mark, struct scratch *scratch,
					 __u32 events)
{
	return emit(mark, &scratch->record.header,
		    sizeof(scratch->record) + AT_MOST(scratch->used, SCRATCH_SIZE), events);
}
