#include "patch/allocators.h"

#include <string.h>

#include "base/memory.h"

// An operator new or delete takes its size or block first. What follows, such as an alignment, does
// not matter. The forms for placement (_ZnwmPv) and programs' own overloads allocate nothing known.
static bool is_standard_form(const char *rest, size_t length)
{
	static const char *const parts[] = { "m", "St11align_val_t", "RKSt9nothrow_t",
					     "12__hot_cold_t" };

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		size_t size = strlen(parts[i]);

		if (size <= length && strncmp(rest, parts[i], size) == 0) {
			rest += size;
			length -= size;
		}
	}
	return !length;
}

static struct allocator_role role_of(const char *name)
{
	static const struct {
		const char *name;
		enum allocator_kind kind;
	} known[] = {
		{ "malloc", ALLOCATOR_MALLOC },
		{ "valloc", ALLOCATOR_MALLOC },
		{ "pvalloc", ALLOCATOR_MALLOC },
		{ "mallocx", ALLOCATOR_MALLOC },
		{ "_Znwm", ALLOCATOR_MALLOC },
		{ "_Znam", ALLOCATOR_MALLOC },
		{ "calloc", ALLOCATOR_CALLOC },
		{ "memalign", ALLOCATOR_MEMALIGN },
		{ "aligned_alloc", ALLOCATOR_MEMALIGN },
		{ "posix_memalign", ALLOCATOR_POSIX_MEMALIGN },
		{ "realloc", ALLOCATOR_REALLOC },
		{ "rallocx", ALLOCATOR_REALLOC },
		{ "reallocarray", ALLOCATOR_REALLOCARRAY },
		{ "free", ALLOCATOR_FREE },
		{ "free_sized", ALLOCATOR_FREE },
		{ "free_aligned_sized", ALLOCATOR_FREE },
		{ "dallocx", ALLOCATOR_FREE },
		{ "sdallocx", ALLOCATOR_FREE },
		{ "_ZdlPv", ALLOCATOR_FREE },
		{ "_ZdaPv", ALLOCATOR_FREE },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
		const char *wanted = known[i].name;

		if (name[0] != wanted[0] || strncmp(name, wanted, strlen(wanted)) != 0)
			continue;
		const char *rest = name + strlen(wanted);
		size_t length = strcspn(rest, "@");

		if (!length || (name[0] == '_' && is_standard_form(rest, length)))
			return (struct allocator_role){ true, .kind = known[i].kind };
	}
	return (struct allocator_role){ 0 };
}

struct allocator_role allocator_role_of(const struct symbol *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct allocator_role role = role_of(names[i].name);

		if (role.is_allocator)
			return role;
	}
	return (struct allocator_role){ 0 };
}
