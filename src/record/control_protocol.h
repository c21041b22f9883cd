// What `weft ctl` and a recorder say to each other: one message for a request, one for its reply.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
	CONTROL_SUBJECT_LIMIT = 4096,
	CONTROL_MESSAGE_LIMIT = 16384,
	CONTROL_SOURCES_LIMIT = 16,
};

enum control_verb {
	CONTROL_STATUS,
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_SNAPSHOT,
	CONTROL_VERBS,
};

// In both structures, decoded texts point into the message.
struct control_request {
	enum control_verb verb;
	uint32_t pid;        // that the status is asked for
	const char *subject; // a source, a glob, or "" for everything
};

enum status_figure {
	FIGURE_ELAPSED_NS,
	FIGURE_SIZE,
	FIGURE_GAPS,
	FIGURE_LOST,
	FIGURE_FUNCTIONS_ENABLED,
	FIGURE_FUNCTIONS_DISABLED,
	FIGURE_FUNCTIONS_DROPPED,
	FIGURE_RING_SIZE,
	FIGURE_RING_USED,
	FIGURE_RING_SPAN_NS,
	FIGURE_SNAPSHOTS_WRITTEN,
	FIGURE_SNAPSHOTS_REFUSED,
	FIGURE_PT_HELD,
	FIGURE_ACCESSES,
	STATUS_FIGURES,
};

#define FIGURE_UNKNOWN UINT64_MAX

struct source_state {
	const char *name;
	bool is_enabled;
	uint64_t calls; // or FIGURE_UNKNOWN
};

struct control_reply {
	bool has_failed;
	// What was done or went wrong, a snapshot's path, or for a status the output's. "" for
	// none.
	const char *text, *remedy;

	// The rest is a status.
	bool has_process;
	uint64_t figures[STATUS_FIGURES];
	uint8_t source_count;
	struct source_state sources[CONTROL_SOURCES_LIMIT];
};

void control_request_encode(struct buffer *out, const struct control_request *request);
struct error *control_request_decode(const struct buffer *message, struct control_request *request);

// Texts are cut so that the message keeps within its limit.
void control_reply_encode(struct buffer *out, const struct control_reply *reply);
struct error *control_reply_decode(const struct buffer *message, struct control_reply *reply);

// Takes over `error`.
void control_reply_encode_error(struct buffer *out, struct error *error);

// Whether a subject names a source, and so is no glob.
bool control_is_source(const char *subject);

// NULL if the recording lacks it.
const struct source_state *control_find_source(const struct control_reply *status,
					       const char *name);
