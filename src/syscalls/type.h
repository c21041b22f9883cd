// The types of system calls' arguments. One description serves both to capture and to show them.
#pragma once

#include "trace/syscall.h"

enum form {
	// These fit in a register.
	FORM_SIGNED,
	FORM_UNSIGNED,
	FORM_DESCRIPTOR,
	FORM_DIRECTORY, // a descriptor, or AT_FDCWD
	FORM_HEX,
	FORM_ADDRESS,
	FORM_MODE,   // a file's kind and permissions
	FORM_CHOICE, // one of `names`, or else decimal
	FORM_FLAGS,  // those of `names` that are set, and the rest in hex
	FORM_SIGNAL,
	FORM_SIGNAL_SET,
	FORM_WAIT_STATUS,

	// These are always in memory.
	FORM_STRUCT, // an array, if its fields have no names
	FORM_STRING,
	FORM_TEXT, // counted bytes
	FORM_DATA, // likewise, but the program's own, so captured only on request
	FORM_VECTOR,
	FORM_MESSAGE,
	FORM_STRINGS,
	FORM_SOCKET_ADDRESS,
	FORM_SOCKET_OPTION,
	FORM_DESCRIPTOR_SET,
	FORM_CPU_SET,

	FORM_VARIANT, // another argument selects the type
	FORM_OMITTED,
};

struct constant {
	const char *text;
	uint64_t value;
	uint8_t absent_from; // a bit for each ABI in which it means something else, or nothing
};

struct field {
	const char *name;
	const struct type *type;
	uint16_t offsets[SYSCALL_ABIS];
	bool is_output; // it means nothing until the call returns
};

struct variant {
	uint32_t selector;
	const struct type *type;
};

struct type {
	uint8_t form;
	bool is_split;       // over this register and the next, low half first
	bool needs_a_result; // the kernel fills it only if the result is positive
	uint16_t
		sizes[SYSCALL_ABIS]; // zero if the layout is unknown; for a run of bytes, its limit
	uint16_t count;              // of the list below
	uint64_t mask;               // the bits of flags that hold a choice, or those of a selector
	union {
		const struct constant *names;
		const struct field *fields;
		const struct variant *variants;
	};
	// Of a variant. The kernel's side does not select, so one type is captured for all.
	const struct type *otherwise, *captured;
};

static inline bool constant_exists(const struct constant *constant, unsigned abi)
{
	return !(constant->absent_from >> abi & 1);
}

static inline bool type_is_scalar(const struct type *type)
{
	return type->form < FORM_STRUCT;
}

static inline unsigned word_size(unsigned abi)
{
	return abi_is_32_bit(abi) ? 4 : 8;
}

static inline bool type_is_descriptor(const struct type *type)
{
	return type->form == FORM_DESCRIPTOR || type->form == FORM_DIRECTORY;
}
