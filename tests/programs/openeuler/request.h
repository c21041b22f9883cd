// What a program writes to the module's file, to have a record fired. Reading the file gives the
// context id of the calling thread, as a __u64.
#pragma once

#include <linux/types.h>

#define REQUEST_FILE "fake_spe" // in /proc

struct fire_request {
	__u32 type, op, latency;
	__u32 times;
	__u64 pc, target, timestamp, address, physical, context;
	__u16 source;
};
