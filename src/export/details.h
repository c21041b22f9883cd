// What an event says beyond its time, thread and function, as named values. Every format that
// shows single events takes them from here, so a value added here appears in all of them.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "trace/event.h"

enum detail_kind {
	DETAIL_UNKNOWN,
	DETAIL_TRUE,
	DETAIL_NUMBER,
	DETAIL_WORD, // one of weft's own, which needs no escaping
	DETAIL_TEXT, // from the trace
};

struct detail {
	const char *key;
	enum detail_kind kind;
	union {
		uint64_t number;
		const char *text;
	};
};

struct details {
	size_t count;
	struct detail items[3];
};

// Both add to `details`. The brief ones leave out what a slice's own shape shows: how long a call
// took, and that it returned.
void details_add(struct details *details, const struct event *event);
void details_add_brief(struct details *details, const struct event *event);
