// Copies a file's bytes into memory as they are asked for.
#include <errno.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/same_file.h"
#include "base/search.h"
#include "symbols/elf/elf_contents.h"

#define BLOCK_SIZE UINT64_C(16384)

static uint64_t file_size(const struct elf_contents *contents)
{
	return (uint64_t)contents->status.st_size;
}

struct error *elf_copy_init(struct elf_file *file)
{
	struct elf_contents *contents = file->contents;
	void *copy = mmap(NULL, file_size(contents), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (copy == MAP_FAILED)
		return error_errno("cannot make room for %s", file->path);
	contents->copy = copy;
	contents->block_copied = xcalloc(file_size(contents) / BLOCK_SIZE + 1, sizeof(bool));
	return NULL;
}

void elf_copy_deinit(struct elf_file *file)
{
	if (file->contents->copy)
		munmap(file->contents->copy, file_size(file->contents));
	free(file->contents->block_copied);
}

static bool read_fully(struct elf_contents *contents, uint8_t *into, uint64_t offset, uint64_t size)
{
	while (size) {
		ssize_t got = pread(contents->fd, into, size, (off_t)offset);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0) {
			contents->read_failed = true;
			return false;
		}
		into += got;
		offset += (uint64_t)got;
		size -= (uint64_t)got;
	}
	return true;
}

const uint8_t *elf_bytes_at_offset(struct elf_file *file, uint64_t offset, uint64_t size)
{
	struct elf_contents *contents = file->contents;
	uint64_t total = file_size(contents);

	if (offset > total || size > total - offset)
		return NULL;
	for (uint64_t block = offset / BLOCK_SIZE; block * BLOCK_SIZE < offset + size; block++) {
		uint64_t start = block * BLOCK_SIZE;
		uint64_t length = total - start < BLOCK_SIZE ? total - start : BLOCK_SIZE;

		if (contents->block_copied[block])
			continue;
		if (!read_fully(contents, contents->copy + start, start, length))
			return NULL;
		contents->block_copied[block] = true;
	}
	return contents->copy + offset;
}

const struct elf_segment *elf_file_segment_at(const struct elf_file *file, uint64_t address)
{
	VECTOR_FOR_EACH(segment, &file->segments)
		if (address - segment->address < segment->file_size)
			return segment;
	return NULL;
}

const struct address_range *elf_file_code_at(const struct elf_file *file, uint64_t address)
{
	size_t passed = VECTOR_COUNT_LEADING(range, &file->code, range->end <= address);

	return passed < file->code.count && file->code.items[passed].start <= address
		       ? &file->code.items[passed]
		       : NULL;
}

bool elf_file_in_plt(const struct elf_file *file, uint64_t address)
{
	const struct elf_segment *segment = elf_file_segment_at(file, address);

	return segment && segment->executable && !elf_file_code_at(file, address);
}

static bool find_offset(const struct elf_file *file, uint64_t address, uint64_t size,
			uint64_t *offset)
{
	const struct elf_segment *segment = elf_file_segment_at(file, address);

	if (!segment || size > segment->file_size - (address - segment->address))
		return false;
	*offset = segment->offset + (address - segment->address);
	return true;
}

const uint8_t *elf_file_bytes(struct elf_file *file, uint64_t address, uint64_t size)
{
	uint64_t offset;

	if (!find_offset(file, address, size, &offset))
		return NULL;
	return elf_bytes_at_offset(file, offset, size);
}

bool elf_file_copy(struct elf_file *file, uint64_t address, void *copy, size_t size)
{
	uint64_t offset;

	return find_offset(file, address, size, &offset) &&
	       read_fully(file->contents, copy, offset, size);
}

static bool is_rewritten(const struct stat *then, const struct stat *now)
{
	return now->st_size != then->st_size || now->st_mtim.tv_sec != then->st_mtim.tv_sec ||
	       now->st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

static bool is_same(const struct stat *then, const struct stat *now)
{
	return is_same_file(now, then) && !is_rewritten(then, now);
}

bool elf_file_has_status(const struct elf_file *file, const struct stat *status)
{
	return is_same(status, &file->contents->status);
}

bool elf_file_read_all(struct elf_file *file, int fd)
{
	struct stat now;
	bool whole = true;

	if (fstat(fd, &now) || !is_same(&file->contents->status, &now))
		return false;
	file->contents->fd = fd;
	VECTOR_FOR_EACH(segment, &file->segments)
		if (segment->file_size)
			whole &= elf_bytes_at_offset(file, segment->offset, segment->file_size) !=
				 NULL;
	file->contents->fd = -1;
	return whole;
}

struct error *elf_file_check_unchanged(const struct elf_file *file)
{
	const struct stat *then = &file->contents->status;
	struct stat now;

	if (fstat(file->contents->fd, &now))
		return error_errno("cannot read %s", file->path);
	if (is_rewritten(then, &now))
		return error_remedy(error_new("%s changed while it was being read", file->path),
				    "try again when it has been written");
	if (file->contents->read_failed)
		return error_new("cannot read all of %s", file->path);
	return NULL;
}
