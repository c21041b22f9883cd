// What the kernel copies for one system call. BPF programs include this too.
#pragma once

#include <linux/types.h>

enum {
	CAPTURE_RULE_LIMIT = 8,
	CAPTURE_SIZE_LIMIT = 4096, // of one capture; an array of strings may take four times that
	CAPTURED_NUMBER_LIMIT = 1024,
	ARGUMENT_RESULT = 6, // in place of an argument's index
};

// A null pointer gives no capture, and a call that failed gives none at its exit. Whatever is
// longer than `limit` bytes is truncated.
enum capture_kind {
	CAPTURE_FIXED,      // `limit` bytes
	CAPTURE_STRING,     // up to its NUL
	CAPTURE_STRINGS,    // an array of pointers to strings, ended by a null one
	CAPTURE_COUNTED,    // `unit` bytes times the argument `count`, or times the result
	CAPTURE_COUNTED_AT, // as many bytes as the u32 to which the argument `count` points
	CAPTURE_VECTOR,  // the data of an array of `count` iovecs; at the exit, at most the result
	CAPTURE_MESSAGE, // likewise for a msghdr's iovecs, and its address as SLOT_PEER
	CAPTURE_DESCRIPTOR, // the path of a descriptor, or of the working directory for AT_FDCWD
};

struct capture_rule {
	__u8 kind;     // an enum capture_kind
	__u8 at_exit;  // so it fills SLOT_OUTPUT rather than SLOT_INPUT
	__u8 argument; // an index; for a descriptor, ARGUMENT_RESULT too
	__u8 count;    // an index, or ARGUMENT_RESULT
	__u16 unit, limit;
};

struct capture_rules {
	__u8 is_wanted;
	__u8 never_returns; // exit and exit_group
	__u8 entry_count;   // the rules for the entry come first
	__u8 exit_count;
	struct capture_rule list[CAPTURE_RULE_LIMIT];
};
