#include "sources/functions/advice.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "base/units.h"
#include "sources/functions/unmatched.h"

// Without a new file for this long, a program has started.
#define SETTLING_NS NS_PER_S

enum {
	LAUNCHER_FUNCTIONS_MAX = 8,
	LARGE_LIBRARY_CODE = 512 << 10,
};

static void take_pattern(struct advice *advice, const struct modules *modules, size_t place,
			 const char *option, const struct pattern *pattern, notice_list *texts)
{
	if (!modules_matched_pattern(modules, place) && !(*map_insert(&advice->told, place))++)
		VECTOR_PUSH(texts, explain_unmatched(modules, option, pattern));
}

static void take_patterns(struct advice *advice, const struct modules *modules, notice_list *texts)
{
	size_t place = 0;

	VECTOR_FOR_EACH(pattern, &modules->choice->included)
		take_pattern(advice, modules, place++, "-F", pattern, texts);
	VECTOR_FOR_EACH(pattern, &modules->choice->with_values)
		take_pattern(advice, modules, place++, "--args", pattern, texts);
	VECTOR_FOR_EACH(trigger, &modules->choice->triggers)
		take_pattern(advice, modules, place++, "--snapshot-on", &trigger->pattern, texts);
}

static uint64_t own_code_size(const struct elf_file *file)
{
	static const char *const runtimes[] = { "ld-*",        "libc[.-]*", "libm[.-]*",
						"libstdc++.*", "libc++*",   "lib*san.so*" };
	uint64_t size = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(runtimes); i++)
		if (fnmatch(runtimes[i], file->name, 0) == 0)
			return 0;
	VECTOR_FOR_EACH(segment, &file->segments)
		size += segment->executable ? segment->file_size : 0;
	return size;
}

static const struct elf_file *largest_library(const struct modules *modules)
{
	const struct elf_file *largest = NULL;
	uint64_t most = LARGE_LIBRARY_CODE;

	VECTOR_FOR_EACH(module, &modules->list) {
		uint64_t size = (*module)->is_executable ? 0 : own_code_size((*module)->elf);

		if (size > most) {
			most = size;
			largest = (*module)->elf;
		}
	}
	return largest;
}

// Such an executable only starts a library, and calls each of its few functions once at most.
static char *take_library_hint(struct advice *advice, const struct modules *modules, uint64_t calls)
{
	const struct function_choice *choice = modules->choice;
	const struct elf_file *library = largest_library(modules);
	bool was_told = advice->has_told_library;

	advice->has_told_library = true;
	if (was_told || !library || choice->included.count || choice->excluded.count ||
	    modules->sites.count > LAUNCHER_FUNCTIONS_MAX || calls > modules->sites.count)
		return NULL;
	return xasprintf("the executable has next to no code of its own; -F '*@%s' traces its "
			 "largest library",
			 library->name);
}

void advise_on_patterns(struct advice *advice, const struct modules *modules)
{
	notice_list texts = { 0 };

	take_patterns(advice, modules, &texts);
	VECTOR_FOR_EACH(text, &texts) {
		notice("%s (it still holds for files that are loaded later)", *text);
		free(*text);
	}
	VECTOR_DEINIT(&texts);
}

bool advice_is_due(struct advice *advice, const struct modules *modules)
{
	if (advice->has_told_library || !modules->list.count)
		return false;
	if (advice->modules_seen != modules->list.count) {
		advice->modules_seen = modules->list.count;
		advice->due_ns = trace_clock_peek_ns(modules->clock) + SETTLING_NS;
	}
	return modules->clock->now.ns >= advice->due_ns;
}

void advise(struct advice *advice, const struct modules *modules, uint64_t calls)
{
	AUTO_FREE char *hint = take_library_hint(advice, modules, calls);

	advise_on_patterns(advice, modules);
	if (hint)
		notice("%s", hint);
}

void advice_take_rest(struct advice *advice, const struct modules *modules, uint64_t calls,
		      notice_list *texts)
{
	char *hint = take_library_hint(advice, modules, calls);

	take_patterns(advice, modules, texts);
	if (hint)
		VECTOR_PUSH(texts, hint);
}

void advice_deinit(struct advice *advice)
{
	map_deinit(&advice->told);
}
