// What a redacted trace keeps of each entry and event. Each function builds a new one from the
// members that it names, so a member that is added later is dropped until it is named here.
#pragma once

#include "cut/redact_text.h"
#include "trace/reader.h"

struct trace_header redact_header(struct text_pool *texts, const struct trace_header *header);
struct trace_module redact_module(struct text_pool *texts, const struct trace_module *module);
struct trace_function redact_function(struct text_pool *texts, const struct trace *trace,
				      uint32_t number);
struct trace_omission redact_omission(struct text_pool *texts,
				      const struct trace_omission *omission);
struct trace_thread redact_thread(struct text_pool *texts, const struct trace_thread *thread);
struct trace_counter redact_counter(struct text_pool *texts, const struct trace_counter *counter);
struct trace_sampler redact_sampler(struct text_pool *texts, const struct trace_sampler *sampler);
struct trace_site redact_site(struct text_pool *texts, const struct trace_site *site);
struct trace_object redact_object(struct text_pool *texts, const struct trace *trace,
				  uint32_t number);
struct trace_field redact_field(struct text_pool *texts, const struct trace_field *field);

// Appends what stays of an entry's or exit's values: only a result that is an error.
void redact_values(struct buffer *entries, const struct trace *trace, const struct event *call);

// Holds the parts of a redacted event. All zeroes is ready for use.
struct redacted_parts {
	struct text_pool texts;
	struct buffer captures;
	VECTOR(struct sample_frame) frames;
	union {
		struct gap gap;
		struct process_change process;
		struct syscall syscall;
		struct sched_change sched;
		struct custom_event custom;
		struct mark mark;
		struct sample sample;
		struct memory_access memory;
	};
};

// For any event but an entry, an exit or a stall. The result lasts until `parts` is used again.
struct event redact_event(struct redacted_parts *parts, const struct trace *trace,
			  const struct event *event);
void redacted_parts_deinit(struct redacted_parts *parts);
