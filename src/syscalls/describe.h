// Puts system calls into words. A call may come from a damaged or hostile trace.
#pragma once

#include "trace/syscall.h"

struct syscall_name {
	char text[32];
};

// "syscall_1234" for an unknown number. An i386 call has its plain name, as in "access", and one of
// 32-bit Arm is "arm32_syscall_33".
struct syscall_name syscall_name(const struct syscall *call);

// These three append one line's worth of printable ASCII, with odd bytes as backslash escapes.
// `openat(dfd: CWD, filename: "/etc/passwd", flags: RDONLY|CLOEXEC)`
void syscall_put_call(struct buffer *out, const struct syscall *call);
// `3`, `-1 ENOENT (No such file or directory)`, or `?`
void syscall_put_result(struct buffer *out, const struct syscall *call);
// `name(field: 1, other: "text")`
void custom_event_put(struct buffer *out, const struct custom_event *custom);

enum argument_form {
	ARGUMENT_NUMBER, // decimal, as JSON has it
	ARGUMENT_TEXT,   // the raw bytes of a path or a buffer
	ARGUMENT_WORDS,  // printable ASCII: flags, an address, a struct or an array
};

struct described_argument {
	const char *name;
	enum argument_form form;
	enum capture_state state;
	const char *text; // it need not end in a NUL
	size_t size;
	const char *path; // of a descriptor, in raw bytes with a NUL; or NULL
};

// What is passed lasts only for the call.
typedef void argument_visitor(void *context, const struct described_argument *argument);

void syscall_visit_arguments(const struct syscall *call, argument_visitor *visit, void *context);
void custom_event_visit_fields(const struct custom_event *custom, argument_visitor *visit,
			       void *context);

// Such as "ENOENT" or "ERESTARTSYS", or NULL.
const char *error_number_name(int number);

// `SIGTERM`, `SIGRT_2` for 34, or the number if it is no signal's.
void signal_put_name(struct buffer *out, int number);
