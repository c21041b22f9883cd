#include "record/header.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/buffer.h"
#include "base/cleanup.h"

static void put_shell_word(struct buffer *line, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789%+,-./:=@_";

	if (*word && !word[strspn(word, plain)]) {
		buffer_put(line, word, strlen(word));
		return;
	}
	buffer_put_u8(line, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buffer_put(line, "'\\'", 3);
		buffer_put_u8(line, (uint8_t)*word);
	}
	buffer_put_u8(line, '\'');
}

struct trace_writer *start_trace(int fd, const struct trace_clock *clock, char *const *command)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };
	struct utsname system;

	for (; *command; command++) {
		put_shell_word(&line, *command);
		buffer_put_u8(&line, command[1] ? ' ' : '\0');
	}
	uname(&system);

	const struct trace_header header = {
		.start_monotonic_ns = clock->start_monotonic_ns,
		.start_realtime_ns = clock->start_realtime_ns,
		.command = (const char *)line.bytes,
		.host = system.nodename,
		.kernel = system.release,
		.weft_version = WEFT_VERSION,
		.clock = clock->tsc ? "tsc" : "clock_gettime",
		.sources = "functions",
	};

	return trace_writer_create(fd, &header);
}
