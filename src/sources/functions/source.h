// The function source: every call of the chosen functions, in a command and all its descendants.
#pragma once

#include <sys/types.h>

#include "patch/plan.h"
#include "sources/clock.h"
#include "trace/writer.h"

struct function_options {
	struct function_choice choice;
	bool wait_when_full;
};

struct function_totals {
	uint64_t calls, lost, gaps;
	uint64_t functions[TRACING_KINDS];
	char *first_gap;              // its reason, or NULL
	VECTOR(size_t) unmatched;     // which of the choice's `included` matched no function
	VECTOR(char *) value_notices; // what --args could not do
};

void function_totals_deinit(struct function_totals *totals);

struct function_source;

struct function_source *function_source_create(const struct function_options *options,
					       struct trace_writer *writer,
					       struct trace_clock *clock);
void function_source_destroy(struct function_source *source);
DEFINE_AUTO_DESTROY(function_source)

// Follows a child that is about to execute `path`.
struct error *function_source_follow(struct function_source *source, pid_t pid, const char *path);

// Takes each status that waitpid gives. It fails only if the first program cannot be traced, and
// that has then not started.
struct error *function_source_child_changed(struct function_source *source, pid_t pid, int status);

// Whether the first program has been executed.
bool function_source_started(const struct function_source *source);

// Reads what the programs have written, and answers their requests. A change to `*wake` from now
// on cuts short the next `function_source_sleep`.
void function_source_poll(struct function_source *source, const uint32_t *wake);

// Returns when it is time to poll again.
void function_source_sleep(struct function_source *source);

// Reads the last events and ends the calls still open. Programs that still run stop recording.
void function_source_stop(struct function_source *source);

// Records that the programs run on, unseen, from now.
void function_source_add_gap(struct function_source *source, const char *reason);

// Once the source has stopped.
struct function_totals function_source_take_totals(struct function_source *source);
