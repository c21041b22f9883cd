// What the two JSON formats share.
#pragma once

#include "export/details.h"
#include "export/labels.h"
#include "export/sink.h"
#include "trace/reader.h"

struct json_labels {
	struct labels functions, modules; // quoted names
	struct labels threads;            // ,"pid":1,"tid":2
};

void json_labels_init(struct json_labels *labels, const struct trace *trace);
void json_labels_deinit(struct json_labels *labels);

// Writes a quoted string, or null for NULL.
void json_put_text(struct sink *sink, const char *text);

// Writes the members of an object, without braces.
void json_put_details(struct sink *sink, const struct details *details);
