// A new function starts wherever the map names another one. xray_fn_idx says the same, but it is
// optional and its layout depends on the compiler, so it is not read.
#include "xray/sled_index.h"

#include <elf.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>

// The linker defines these.
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
extern const struct sled __start_xray_instr_map[] __attribute__((weak, visibility("hidden")));
extern const struct sled __stop_xray_instr_map[] __attribute__((weak, visibility("hidden")));

static bool find_segments(struct code_ranges *segments)
{
	uintptr_t base = (uintptr_t)&__ehdr_start;
	const Elf64_Phdr *headers = (const Elf64_Phdr *)(base + __ehdr_start.e_phoff);
	const Elf64_Phdr *end = headers + __ehdr_start.e_phnum;
	uintptr_t bias = 0;

	for (const Elf64_Phdr *header = headers; header < end; header++) {
		if (header->p_type != PT_LOAD)
			continue;
		if (!header->p_offset && header->p_filesz)
			bias = base - header->p_vaddr;
		if (!(header->p_flags & PF_X))
			continue;
		if (segments->count == SEGMENT_LIMIT)
			return false;
		segments->items[segments->count++] = (struct code_range){
			.start = bias + header->p_vaddr,
			.end = bias + header->p_vaddr + header->p_memsz,
			.protection =
				PROT_READ | PROT_EXEC | (header->p_flags & PF_W ? PROT_WRITE : 0),
		};
	}
	return true;
}

static void find_ranges(const struct code_ranges *segments, const struct sled *first,
			const struct sled *end, struct code_ranges *ranges)
{
	ranges->count = segments->count;
	for (size_t i = 0; i < segments->count; i++)
		ranges->items[i] =
			(struct code_range){ UINTPTR_MAX, 0, segments->items[i].protection };
	for (const struct sled *sled = first; sled < end; sled++) {
		uintptr_t address = sled_address(sled);
		int segment = code_ranges_find(segments, address);

		if (segment < 0)
			continue;
		struct code_range *range = &ranges->items[segment];

		if (address < range->start)
			range->start = address;
		if (address + SLED_SIZE > range->end)
			range->end = address + SLED_SIZE;
	}
}

void weft_xray_function_ranges(const struct sled_index *index, int32_t id,
			       struct code_ranges *ranges)
{
	find_ranges(&index->segments, index->firsts[id - 1], index->firsts[id], ranges);
}

static bool fill_index(struct sled_index *index, const struct sled *first, const struct sled *end)
{
	if (!find_segments(&index->segments))
		return false;
	for (const struct sled *sled = first; sled < end; sled++) {
		if (sled->version > SLED_RELATIVE_VERSION)
			return false;
		if (sled == first || sled_function(sled) != sled_function(sled - 1))
			index->firsts[index->function_count++] = sled;
	}
	index->firsts[index->function_count] = end;
	find_ranges(&index->segments, first, end, &index->all_sleds);
	return true;
}

// Threads that come at once each build one, and the first to finish wins.
const struct sled_index *weft_xray_index(void)
{
	static const struct sled_index *_Atomic published;
	const struct sled_index *winner = atomic_load_explicit(&published, memory_order_acquire);
	size_t count = __stop_xray_instr_map - __start_xray_instr_map;

	if (winner || !count)
		return winner;
	size_t size = sizeof(struct sled_index) + (count + 1) * sizeof(struct sled *);
	struct sled_index *index =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (index == MAP_FAILED)
		return NULL;
	if (fill_index(index, __start_xray_instr_map, __stop_xray_instr_map) &&
	    atomic_compare_exchange_strong(&published, &winner, index))
		return index;
	munmap(index, size);
	return winner;
}
