#include "trace/syscall.h"

#include <string.h>

enum {
	CAPTURE_HEADER_SIZE = 6
};

const char *abi_name(enum syscall_abi abi)
{
	static const char *const names[SYSCALL_ABIS] = { "x86_64", "i386", "aarch64", "arm" };

	return names[abi];
}

void captures_put(struct buffer *captures, struct capture capture)
{
	buffer_put_u8(captures, capture.slot);
	buffer_put_u8(captures, capture.state);
	buffer_put_u32(captures, capture.size);
	if (capture.size)
		buffer_put(captures, capture.bytes, capture.size);
}

bool captures_next(struct captures *rest, struct capture *capture)
{
	if (rest->size < CAPTURE_HEADER_SIZE)
		return false;
	*capture = (struct capture){ rest->bytes[0], rest->bytes[1], 0,
				     rest->bytes + CAPTURE_HEADER_SIZE };
	memcpy(&capture->size, rest->bytes + 2, sizeof(capture->size));
	if (capture->size > rest->size - CAPTURE_HEADER_SIZE)
		return false;
	rest->bytes += CAPTURE_HEADER_SIZE + capture->size;
	rest->size -= CAPTURE_HEADER_SIZE + capture->size;
	return true;
}

bool captures_find(struct captures captures, unsigned slot, struct capture *capture)
{
	while (captures_next(&captures, capture))
		if (capture->slot == slot)
			return true;
	return false;
}
