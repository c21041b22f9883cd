// What the BPF programs of the openEuler route and the recorder share.
#pragma once

#include <linux/types.h>

enum {
	OPENEULER_THREAD_LIMIT = 1 << 16, // that are followed at one time
	OPENEULER_RING_SIZE = 4 << 20,
};

struct openeuler_shared {
	__u64 lost;       // records that found the ring full
	__u64 unfollowed; // threads that found their table full
	__u32 least_latency;
	__u8 is_enabled;
	__u8 awaits_exec;      // the command still runs weft's own code
	__u8 has_first_layout; // so the data source can be found without BTF
};

// One of the kernel's records, in one layout. What the kernel does not know is 0.
struct openeuler_hit {
	__u64 time_ns; // at which the kernel decoded it, on CLOCK_MONOTONIC
	__u64 ticks;   // at which the hardware sampled it
	__u64 pc, target, address, physical;
	__u32 type, op, latency, cpu;
	__s32 tid; // in the recorder's pid namespace, or -1
	__u16 source;
	__u8 lacks_context; // so the thread is the one that was interrupted
	__u8 lacks_source;  // as its place in the record is not known
};
