#include "record/header.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "sources/cpu.h"

static void put_command(struct buffer *line, const struct recording_options *options)
{
	CLEANUP(buffer_deinit) struct buffer words = { 0 };

	for (char *const *word = options->command; word && *word; word++)
		buffer_put_string(&words, *word);
	if (options->attach_pid)
		proc_read(options->attach_pid, "cmdline", &words);
	// A program that sets its title pads that with NULs.
	while (options->attach_pid && words.size && !words.bytes[words.size - 1])
		words.size--;
	for (size_t at = 0; at < words.size; at += strlen((const char *)words.bytes + at) + 1) {
		if (at)
			buffer_put_u8(line, ' ');
		buffer_put_shell_word(line, (const char *)words.bytes + at);
	}
	buffer_put_string(line, line->size || !options->all_processes ? "" : "[every process]");
}

struct trace_writer *start_trace(int fd, const struct trace_clock *clock,
				 const struct recording_options *options, const char *sources)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };
	struct utsname system;

	put_command(&line, options);
	uname(&system);

	const struct trace_header header = {
		.start_monotonic_ns = clock->start_monotonic_ns,
		.start_realtime_ns = clock->start_realtime_ns,
		.command = (const char *)line.bytes,
		.host = system.nodename,
		.kernel = system.release,
		.weft_version = WEFT_VERSION,
		.clock = clock->tsc ? "tsc" : "clock_gettime",
		.sources = sources,
		.has_arm_calls = options->sources & SOURCE_SYSCALLS && abi_is_arm(this_cpu.abi),
	};

	return options->ring.size ? trace_writer_create_ring(fd, &header, options->ring.size)
				  : trace_writer_create(fd, &header);
}
