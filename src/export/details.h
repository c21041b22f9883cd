// What an event says beyond its time, thread and function, as named values. Every format that
// shows single events takes them from here, so a value added here appears in all of them.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "syscalls/kernel_values.h"
#include "trace/reader.h"

enum detail_kind {
	DETAIL_UNKNOWN,
	DETAIL_FALSE,
	DETAIL_TRUE,
	DETAIL_NUMBER,
	DETAIL_SIGNED,
	DETAIL_ADDRESS,
	DETAIL_KERNEL_CODE, // a symbol and an offset
	DETAIL_WORD,        // one of weft's own, which needs no escaping
	DETAIL_TEXT,        // from the trace
	// These three stand for parts of the details' `call`.
	DETAIL_ARGUMENTS,
	DETAIL_ARGUMENT_MARKS,
	DETAIL_RESULT,
	DETAIL_BYTES,      // text that may hold NULs
	DETAIL_DICTIONARY, // of the details' `kernel_event`
	DETAIL_STACK,      // of a sample
};

struct detail {
	const char *key;
	enum detail_kind kind;
	union {
		uint64_t number;
		const char *text;
		struct {
			const char *start;
			size_t size;
		} bytes;
		struct {
			const char *symbol;
			uint64_t offset;
		} code;
		struct {
			const struct trace *trace;
			const struct sample *sample;
		} stack;
		enum kernel_dictionary dictionary;
	};
};

struct call_values {
	const struct signature *signature;
	const struct packed_values *values;
};

struct details {
	size_t count;
	struct call_values call;
	const struct event *kernel_event;
	struct detail items[32];
};

// "ksys_write+0x6b", which the caller frees.
char *detail_code_text(const struct detail *detail);

// Both add to `details`. The brief ones leave out what a slice's own shape shows: how long a call
// took, that it returned, and a thread's state.
void details_add(struct details *details, const struct trace *trace, const struct event *event);
void details_add_brief(struct details *details, const struct trace *trace,
		       const struct event *event);
