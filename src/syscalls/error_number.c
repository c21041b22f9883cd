#include "syscalls/error_number.h"

#include "base/memory.h"
#include "syscalls/describe.h"
#include "syscalls/put.h"

// The kernel's own codes, which a tracer sees and the C library does not know.
static const struct kernel_error {
	int number;
	const char *name, *meaning;
} kernel_errors[] = {
	{ 512, "ERESTARTSYS", "Interrupted; restarts unless a handler lacks SA_RESTART" },
	{ 513, "ERESTARTNOINTR", "Interrupted; restarts" },
	{ 514, "ERESTARTNOHAND", "Interrupted; restarts unless a handler runs" },
	{ 515, "ENOIOCTLCMD", "No such ioctl command" },
	{ 516, "ERESTART_RESTARTBLOCK", "Interrupted; resumes unless a handler runs" },
	{ 517, "EPROBE_DEFER", "Driver asks to be probed again" },
	{ 518, "EOPENSTALE", "Stale directory entry" },
	{ 524, "ENOTSUPP", "Operation is not supported" },
};

static const struct kernel_error *find_kernel_error(int number)
{
	if (number < kernel_errors[0].number)
		return NULL;
	for (size_t i = 0; i < ARRAY_LENGTH(kernel_errors); i++)
		if (kernel_errors[i].number == number)
			return &kernel_errors[i];
	return NULL;
}

const char *error_number_name(int number)
{
	const struct kernel_error *error = find_kernel_error(number);

	if (error)
		return error->name;
	return number > 0 ? strerrorname_np(number) : NULL;
}

void put_error_number(struct buffer *out, int number)
{
	const struct kernel_error *error = find_kernel_error(number);
	const char *name = error_number_name(number);

	if (!name) {
		put_char(out, 'E');
		put_signed(out, number);
		put_word(out, " (Unknown error)");
		return;
	}
	put_word(out, name);
	put_word(out, " (");
	put_word(out, error ? error->meaning : strerrordesc_np(number));
	put_char(out, ')');
}
