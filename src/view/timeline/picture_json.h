// Writes pictures as docs/view-api.md has them, and the names to which they refer.
#pragma once

#include "base/map.h"
#include "base/text_set.h"
#include "view/timeline/picture.h"

// All zeroes but for the first two is ready for use.
struct picture_json {
	const struct trace *trace;
	struct buffer *out;
	struct text_set labels;
	struct map syscall_labels; // from an item's value to its label plus 1
	bool *is_mentioned;        // by function
};

// Writes one object, and leaves the picture empty.
void picture_json_put(struct picture_json *json, uint32_t thread, struct picture *picture);

// Writes the members `functions` and `labels`.
void picture_json_put_names(struct picture_json *json);

void picture_json_deinit(struct picture_json *json);

// Writes `"name":number` and a comma.
void json_put_member(struct buffer *out, const char *name, uint64_t number);
