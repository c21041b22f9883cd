#include "symbols/kernel/code.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"
#include "symbols/kernel/files.h"
#include "symbols/kernel/table.h"

// perf saves all from the first module to the last, and arm64 spreads them over 2 GiB.
#define CODE_SIZE_MAX (UINT64_C(4) << 30)
#define SAVE_AGAIN "copy or save the kcore_dir again"

enum page_state {
	PAGE_UNREAD,
	PAGE_PRESENT,
	PAGE_MISSING
};

// Addresses that are in one piece in the file.
struct extent {
	uint64_t start, end, offset;
	uint64_t place; // in the cache; extents that touch are side by side there
};

typedef VECTOR(struct extent) extent_list;

struct kernel_code {
	char *path;
	int fd;
	uint16_t machine;
	extent_list extents; // in address order, and never overlapping

	uint8_t *cache;
	uint64_t cache_size;
	_Atomic uint8_t *states; // one for each page of the cache
	pthread_mutex_t lock;    // held to fill a page, and for what follows
	bool read_failed;
	int read_errno;
};

static bool read_fully(int fd, void *into, uint64_t size, uint64_t offset)
{
	for (uint64_t done = 0; done < size;) {
		errno = 0;

		ssize_t got =
			pread(fd, (uint8_t *)into + done, size - done, (off_t)(offset + done));

		if (got <= 0 && errno != EINTR)
			return false;
		done += got > 0 ? (uint64_t)got : 0;
	}
	return true;
}

static struct error *damaged(const struct kernel_code *code, const char *fault)
{
	return error_remedy(error_new("%s is damaged: %s", code->path, fault), SAVE_AGAIN);
}

static struct error *read_part(const struct kernel_code *code, void *into, uint64_t size,
			       uint64_t offset)
{
	if (offset <= INT64_MAX - size && read_fully(code->fd, into, size, offset))
		return NULL;
	return offset <= INT64_MAX - size && errno ? error_errno("cannot read %s", code->path)
						   : damaged(code, "its headers are cut short");
}

// Not with libelf, which trusts the size of the file, and /proc/kcore's is no real one.
static struct error *read_segments(struct kernel_code *code, uint64_t file_size,
				   extent_list *segments)
{
	Elf64_Ehdr header = { 0 };

	TRY(read_part(code, &header, sizeof(header), 0));
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return damaged(code, "it is not an ELF file");
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new("%s is not of a 64-bit little-endian kernel", code->path);
	if (header.e_type != ET_CORE || header.e_phentsize != sizeof(Elf64_Phdr))
		return damaged(code, "it is not a core file");
	code->machine = header.e_machine;

	AUTO_FREE Elf64_Phdr *table = xcalloc(header.e_phnum + 1, sizeof(Elf64_Phdr));

	TRY(read_part(code, table, header.e_phnum * sizeof(Elf64_Phdr), header.e_phoff));
	for (const Elf64_Phdr *entry = table; entry < table + header.e_phnum; entry++) {
		if (entry->p_type != PT_LOAD || entry->p_vaddr >= KERNEL_ADDRESS_LIMIT)
			continue;

		uint64_t size = smaller(entry->p_filesz, KERNEL_ADDRESS_LIMIT - entry->p_vaddr);

		if (entry->p_offset > file_size || size > file_size - entry->p_offset)
			return damaged(code, "it is cut short");
		VECTOR_PUSH(segments, (struct extent){ entry->p_vaddr, entry->p_vaddr + size,
						       entry->p_offset });
	}
	return NULL;
}

static void add_regions(struct kernel_code *code, const struct extent *segment,
			const struct kernel_symbols *symbols)
{
	VECTOR_FOR_EACH(region, &symbols->regions) {
		uint64_t start = larger(kernel_page_start(region->start), segment->start);
		uint64_t end = smaller(kernel_page_end(region->end - 1), segment->end);

		if (start < end)
			VECTOR_PUSH(&code->extents,
				    (struct extent){ start, end,
						     segment->offset + (start - segment->start) });
	}
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return a->start != b->start ? compare_numbers(a->start, b->start)
				    : compare_numbers(a->offset, b->offset);
}

// Where extents overlap, the lower one counts.
static void order_extents(extent_list *extents)
{
	uint64_t covered = 0;
	size_t kept = 0;

	VECTOR_SORT(extents, compare_extents);
	VECTOR_FOR_EACH(extent, extents) {
		uint64_t start = larger(extent->start, covered);

		if (start >= extent->end)
			continue;
		covered = extent->end;
		extents->items[kept++] =
			(struct extent){ start, extent->end,
					 extent->offset + (start - extent->start) };
	}
	extents->count = kept;
}

// The cache is the pages that the extents touch, end to end. Only those that are read take memory.
static struct error *make_cache(struct kernel_code *code)
{
	uint64_t cached_end = 0;

	order_extents(&code->extents);
	if (!code->extents.count)
		return error_new("%s holds none of the kernel's code", code->path);
	VECTOR_FOR_EACH(extent, &code->extents) {
		uint64_t first = larger(kernel_page_start(extent->start), cached_end);

		cached_end = kernel_page_end(extent->end - 1);
		if (cached_end - first > CODE_SIZE_MAX - code->cache_size)
			return error_new("%s holds more than the limit of 4 GiB of code",
					 code->path);
		code->cache_size += cached_end - first;
		extent->place = code->cache_size - (cached_end - extent->start);
	}

	void *cache = mmap(NULL, code->cache_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (cache == MAP_FAILED)
		return error_errno("cannot make room for %s", code->path);
	code->cache = cache;
	code->states = xcalloc(code->cache_size / KERNEL_PAGE_SIZE, sizeof(*code->states));
	return NULL;
}

// Takes over `path`.
static struct kernel_code *code_new(char *path)
{
	struct kernel_code *code = NEW(struct kernel_code);

	code->path = path;
	code->fd = -1;
	pthread_mutex_init(&code->lock, NULL);
	return code;
}

static void extents_deinit(extent_list *extents)
{
	VECTOR_DEINIT(extents);
}

struct error *kernel_code_open(const char *folder, const struct kernel_symbols *symbols,
			       struct kernel_code **code)
{
	AUTO_DESTROY(kernel_code)
	struct kernel_code *opened = code_new(xasprintf("%s/kcore", folder));
	CLEANUP(extents_deinit) extent_list segments = { 0 };
	struct statfs system;
	struct stat status;

	TRY(kernel_kcore_open(folder, &opened->fd));
	if (fstatfs(opened->fd, &system) || fstat(opened->fd, &status))
		return error_errno("cannot read %s", opened->path);

	bool is_live = system.f_type == PROC_SUPER_MAGIC;

	TRY(read_segments(opened, is_live ? UINT64_MAX : (uint64_t)status.st_size, &segments));
	VECTOR_FOR_EACH(segment, &segments) {
		if (is_live)
			add_regions(opened, segment, symbols);
		else
			VECTOR_PUSH(&opened->extents, *segment);
	}
	TRY(make_cache(opened));
	*code = TAKE(opened);
	return NULL;
}

struct error *kernel_code_from_vmlinux(const struct vmlinux *image, uint64_t offset,
				       struct kernel_code **code)
{
	AUTO_DESTROY(kernel_code) struct kernel_code *opened = code_new(xstrdup(image->path));

	TRY(vmlinux_check_offset(image, offset));
	opened->machine = image->machine;
	opened->fd = fcntl(image->fd, F_DUPFD_CLOEXEC, 0);
	if (opened->fd < 0)
		return error_errno("cannot read %s", image->path);
	VECTOR_FOR_EACH(section, &image->code)
		if (section->has_bytes)
			VECTOR_PUSH(&opened->extents,
				    (struct extent){ section->address + offset,
						     section->address + offset + section->size,
						     section->offset });
	if (!opened->extents.count)
		return error_remedy(error_new("%s has debug information but no code", image->path),
				    "name the whole vmlinux, or use a kcore");
	TRY(make_cache(opened));
	*code = TAKE(opened);
	return NULL;
}

void kernel_code_destroy(struct kernel_code *code)
{
	if (code->cache)
		munmap(code->cache, code->cache_size);
	cleanup_close(&code->fd);
	pthread_mutex_destroy(&code->lock);
	VECTOR_DEINIT(&code->extents);
	free((void *)code->states);
	free(code->path);
	free(code);
}

// The index of the first extent that ends above `address`.
static size_t first_reaching(const struct kernel_code *code, uint64_t address)
{
	return VECTOR_COUNT_LEADING(extent, &code->extents, extent->end <= address);
}

static enum page_state fill_page(struct kernel_code *code, uint64_t page, uint8_t *bytes)
{
	for (size_t i = first_reaching(code, page);
	     i < code->extents.count && code->extents.items[i].start < page + KERNEL_PAGE_SIZE;
	     i++) {
		const struct extent *extent = &code->extents.items[i];
		uint64_t start = larger(extent->start, page);
		uint64_t end = smaller(extent->end, page + KERNEL_PAGE_SIZE);

		if (!read_fully(code->fd, bytes + (start - page), end - start,
				extent->offset + (start - extent->start))) {
			code->read_failed = true;
			code->read_errno = errno;
			return PAGE_MISSING;
		}
	}
	if (bytes[0] || memcmp(bytes, bytes + 1, KERNEL_PAGE_SIZE - 1) != 0)
		return PAGE_PRESENT;
	return PAGE_MISSING;
}

static bool has_page(struct kernel_code *code, const struct extent *extent, uint64_t address)
{
	uint64_t place = kernel_page_start(extent->place + (address - extent->start));
	_Atomic uint8_t *state = &code->states[place / KERNEL_PAGE_SIZE];

	if (atomic_load(state) == PAGE_UNREAD) {
		pthread_mutex_lock(&code->lock);
		if (atomic_load(state) == PAGE_UNREAD)
			atomic_store(state, fill_page(code, kernel_page_start(address),
						      code->cache + place));
		pthread_mutex_unlock(&code->lock);
	}
	return atomic_load(state) == PAGE_PRESENT;
}

size_t kernel_code_at(struct kernel_code *code, uint64_t address, size_t wanted,
		      const uint8_t **bytes)
{
	const struct extent *first = code->extents.items + first_reaching(code, address);
	const struct extent *extent = first, *last = VECTOR_LAST(&code->extents);
	uint64_t reached = address;

	while (reached - address < wanted && extent <= last && extent->start <= reached &&
	       has_page(code, extent, reached)) {
		reached = smaller(kernel_page_end(reached), extent->end);
		extent += reached == extent->end;
	}
	*bytes = reached > address ? code->cache + first->place + (address - first->start) : NULL;
	return smaller(reached - address, wanted);
}

bool kernel_code_next(struct kernel_code *code, uint64_t *address)
{
	for (size_t i = first_reaching(code, *address); i < code->extents.count; i++) {
		const struct extent *extent = &code->extents.items[i];

		for (uint64_t at = larger(*address, extent->start); at < extent->end;
		     at = kernel_page_end(at)) {
			if (has_page(code, extent, at)) {
				*address = at;
				return true;
			}
		}
	}
	return false;
}

struct error *kernel_code_check(struct kernel_code *code)
{
	pthread_mutex_lock(&code->lock);

	bool failed = code->read_failed;
	int errnum = code->read_errno;

	pthread_mutex_unlock(&code->lock);
	if (!failed)
		return NULL;
	errno = errnum;
	return errnum ? error_errno("cannot read all of %s", code->path)
		      : error_new("%s was cut short while it was being read", code->path);
}

uint16_t kernel_code_machine(const struct kernel_code *code)
{
	return code->machine;
}
