// The recording that the user named, as a file that can be read at any offset.
#pragma once

#include <stdbool.h>
#include <time.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

enum {
	IMPORT_NUMBERED_MAX = 1 << 14
};

typedef VECTOR(int32_t) number_list;

struct import_input {
	char *name;         // its path, or "standard input"
	const char *folder; // or NULL. The file is then the folder's `data`, as perf names it.
	int fd;
	bool is_stream;     // it came through a pipe, so it has no neighbours
	struct buffer head; // its first bytes, which tell its kind
	uint64_t size;      // these two are known once it is settled
	time_t written;
};

struct error *import_input_init(struct import_input *input, const char *path);

// Waits until the head of a stream has `size` bytes, or it ends. A failure shows when it is
// settled.
void import_input_extend_head(struct import_input *input, size_t size);

// Copies all of a stream to a temporary file that has no name, which takes its place.
struct error *import_input_settle(struct import_input *input);

// Harmless after a failed `import_input_init`.
void import_input_deinit(struct import_input *input);

// Opens a regular file that a recording refers to. It never waits, as a FIFO would make it.
struct error *import_open_file(const char *path, int *fd, uint64_t *size);

// N if `suffix` is ".N" and N is below IMPORT_NUMBERED_MAX, and otherwise -1.
int32_t import_suffix_number(const char *suffix);

// Appends each N for which there is a PREFIX.N, in order.
struct error *import_list_numbered(const char *prefix, number_list *numbers);
void number_list_deinit(number_list *numbers);

// Appends `size` bytes from `offset`, or as many as the file has. False and errno on a failure.
bool import_read_at(int fd, uint64_t offset, size_t size, struct buffer *out);
