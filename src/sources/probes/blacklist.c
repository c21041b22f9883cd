#include "sources/probes/blacklist.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/memory.h"

static void find_sections(struct blacklist *blacklist, const struct kernel_symbols *symbols)
{
	static const struct {
		const char *start, *end, *reason;
	} sections[] = {
		{ "_sinittext", "_einittext", "its code was freed after boot (__init)" },
		{ "__noinstr_text_start", "__noinstr_text_end",
		  "it runs where nothing may be instrumented (noinstr)" },
		{ "__cpuidle_text_start", "__cpuidle_text_end", "it runs while the CPU is idle" },
		{ "__entry_text_start", "__entry_text_end", "it is the kernel's entry code" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		const struct kernel_symbol *start =
			kernel_symbols_named(symbols, sections[i].start, NULL);
		const struct kernel_symbol *end =
			kernel_symbols_named(symbols, sections[i].end, NULL);

		if (start && end)
			VECTOR_PUSH(&blacklist->sections,
				    (struct forbidden_range){ start->address, end->address,
							      sections[i].reason });
	}
}

// Each line is "0xSTART-0xEND\tNAME".
static void read_functions(struct blacklist *blacklist, int debugfs)
{
	int fd = openat(debugfs, "kprobes/blacklist", O_RDONLY | O_CLOEXEC);
	AUTO_FCLOSE FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		char *dash;
		struct forbidden_range range = { strtoull(line, &dash, 16),
						 .reason =
							 "it is on the kernel's kprobe blacklist" };

		range.end = *dash == '-' ? strtoull(dash + 1, NULL, 16) : 0;
		if (range.start < range.end)
			VECTOR_PUSH(&blacklist->functions, range);
	}
}

static int compare_starts(const void *left, const void *right)
{
	const struct forbidden_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void merge_overlaps(struct blacklist *blacklist)
{
	struct forbidden_range *ranges = blacklist->functions.items;
	size_t kept = 0;

	VECTOR_SORT(&blacklist->functions, compare_starts);
	VECTOR_FOR_EACH(range, &blacklist->functions) {
		if (kept && range->start < ranges[kept - 1].end)
			ranges[kept - 1].end = MAX(ranges[kept - 1].end, range->end);
		else
			ranges[kept++] = *range;
	}
	blacklist->functions.count = kept;
}

void blacklist_init(struct blacklist *blacklist, const struct kernel_symbols *symbols, int debugfs)
{
	*blacklist = (struct blacklist){ 0 };
	find_sections(blacklist, symbols);
	read_functions(blacklist, debugfs);
	merge_overlaps(blacklist);
}

void blacklist_deinit(struct blacklist *blacklist)
{
	VECTOR_DEINIT(&blacklist->sections);
	VECTOR_DEINIT(&blacklist->functions);
}

static int compare_address(const void *key, const void *item)
{
	const uint64_t *address = key;
	const struct forbidden_range *range = item;

	return *address < range->start ? -1 : *address >= range->end;
}

const char *blacklist_reason(const struct blacklist *blacklist, uint64_t address)
{
	VECTOR_FOR_EACH(section, &blacklist->sections)
		if (compare_address(&address, section) == 0)
			return section->reason;
	const struct forbidden_range *range =
		VECTOR_SEARCH(&blacklist->functions, &address, compare_address);

	return range ? range->reason : NULL;
}
