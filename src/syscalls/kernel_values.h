// The arguments of a system call, or the fields of a custom event, as dictionaries.
#pragma once

#include "syscalls/describe.h"
#include "trace/event.h"

enum kernel_dictionary {
	KERNEL_VALUES,
	KERNEL_MARKS, // of the values that are truncated or unreadable
	KERNEL_PATHS, // of descriptors
};

// Passes each entry as an argument's name, form and text. A number is valid JSON.
void kernel_values_visit(const struct event *event, enum kernel_dictionary dictionary,
			 argument_visitor *visit, void *context);

// Returns a bit for each dictionary that has entries.
unsigned kernel_values_present(const struct event *event);

// Text that may hold NULs, as `text_printable` and `text_json` give it.
char *bytes_printable(const char *bytes, size_t size);
char *bytes_json(const char *bytes, size_t size);
