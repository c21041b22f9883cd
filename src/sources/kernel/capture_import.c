#include "sources/kernel/capture_import.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>

#include "base/cleanup.h"
#include "sources/kernel/records.h"

static void put_names(struct buffer *path, const uint8_t *names, size_t size)
{
	while (size) {
		const uint8_t *end_of_previous = memrchr(names, 0, size - 1);
		const uint8_t *name = end_of_previous ? end_of_previous + 1 : names;

		buffer_put_u8(path, '/');
		buffer_put(path, name, (size_t)(names + size - 1 - name));
		size = (size_t)(name - names);
	}
}

// In the words of /proc/PID/fd.
static void put_path(struct buffer *path, const struct capture *raw)
{
	struct path_facts facts;
	char text[48];

	memcpy(&facts, raw->bytes, sizeof(facts));
	const uint8_t *names = raw->bytes + sizeof(facts);
	size_t size = raw->size - sizeof(facts);

	if (facts.file_system == SOCKFS_MAGIC || facts.file_system == PIPEFS_MAGIC) {
		snprintf(text, sizeof(text), "%s:[%" PRIu64 "]",
			 facts.file_system == SOCKFS_MAGIC ? "socket" : "pipe",
			 (uint64_t)facts.inode);
		buffer_put_text(path, text);
	} else if (facts.file_system == ANON_INODE_FS_MAGIC && size) {
		buffer_put_text(path, "anon_inode:");
		buffer_put(path, names, size - 1);
	} else {
		if (raw->state == CAPTURE_TRUNCATED || !size)
			buffer_put_text(path, size ? "..." : "/");
		put_names(path, names, size);
		if (facts.is_deleted || facts.is_unnamed)
			buffer_put_text(path, " (deleted)");
	}
}

void import_captures(struct buffer *out, struct captures raw)
{
	for (struct capture capture; captures_next(&raw, &capture);) {
		CLEANUP(buffer_deinit) struct buffer path = { 0 };

		if (capture.slot >= SLOT_PATH && capture.slot <= SLOT_RESULT_PATH &&
		    capture.size >= sizeof(struct path_facts)) {
			put_path(&path, &capture);
			capture.bytes = path.bytes;
			capture.size = (uint32_t)path.size;
		}
		captures_put(out, capture);
	}
}

void keep_captures(struct buffer *out, struct captures earlier, struct captures later)
{
	for (struct capture capture, again; captures_next(&earlier, &capture);)
		if (!captures_find(later, capture.slot, &again))
			captures_put(out, capture);
}

void import_script_captures(struct buffer *out, struct captures raw, struct captures known)
{
	struct captures rest = raw;

	for (struct capture capture, path; captures_next(&rest, &capture);) {
		bool follows_path = captures_find(raw, capture.slot - 1U, &path) ||
				    captures_find(known, capture.slot - 1U, &path);

		for (uint32_t at = 0; follows_path && at + path.size < capture.size;
		     at +=
		     (uint32_t)strnlen((const char *)capture.bytes + at, capture.size - at) + 1) {
			if (capture.bytes[at + path.size] ||
			    memcmp(capture.bytes + at, path.bytes, path.size) != 0)
				continue;
			capture.bytes += at;
			capture.size -= at;
			break;
		}
		captures_put(out, capture);
	}
}
