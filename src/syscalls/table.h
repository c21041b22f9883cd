// The table of system calls: their numbers, classes and parameters. Its rows are in table/.
#pragma once

#include "syscalls/capture_rule.h"
#include "syscalls/type.h"

enum syscall_class {
	CLASS_FILE = 1 << 0,
	CLASS_DESC = 1 << 1,
	CLASS_NET = 1 << 2,
	CLASS_PROCESS = 1 << 3,
	CLASS_MEMORY = 1 << 4,
	CLASS_SIGNAL = 1 << 5,
	CLASS_IPC = 1 << 6,
	CLASS_CREDS = 1 << 7,
	CLASS_CLOCK = 1 << 8,
	CLASS_STAT = 1 << 9,
	CLASS_SCHED = 1 << 10,
};

// A parameter with neither is a value. With either it points to one.
enum direction {
	POINTS_IN = 1 << 0,
	POINTS_OUT = 1 << 1,
};

enum extent {
	EXTENT_ONE,        // the type knows its size
	EXTENT_COUNTED,    // `other` is the number of elements
	EXTENT_COUNTED_AT, // `other` points to it
};

struct parameter {
	const char *name; // NULL after the last
	const struct type *type;
	uint8_t direction, extent;
	uint8_t other; // the argument that counts it or selects its variant, or ARGUMENT_RESULT
};

enum {
	NO_NUMBER = -1
};

struct signature {
	int16_t numbers[SYSCALL_ABIS];
	uint16_t classes;
	const char *name;
	struct parameter result; // without a type if the call never returns
	struct parameter parameters[SYSCALL_ARGUMENTS];
};

// NULL if the number is unknown. Both arguments may be any.
const struct signature *signature_find(unsigned abi, uint32_t number);

// Stands for every unknown number.
extern const struct signature raw_signature;

extern const struct type *const address_family_type;
