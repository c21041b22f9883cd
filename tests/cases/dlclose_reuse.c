// Loads, calls and unloads a plug-in three times: twice in the same place, then
// (where the layout allows) one page lower, so that plug_two sits at the address
// plug_one had before.
// Right answer: every load is traced and each call has the name it had then.
// plugin: yes
// calls: plug_one 30
// calls: plug_two 7
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>

#include "case.h"

#ifdef PLUGIN
static volatile int calls;

TRACED __attribute__((aligned(4096))) int plug_one(void)
{
	return 100 + ++calls;
}
TRACED __attribute__((aligned(4096))) int plug_two(void)
{
	return 200 + ++calls;
}
#else
static char *last_page;

static int visit(const char *path, const char *name, int base, int times)
{
	void *handle = dlopen(path, RTLD_NOW);
	int (*fn)(void) = handle ? dlsym(handle, name) : NULL;
	int good = 1;
	Dl_info info;

	if (!fn)
		return 0;
	for (int i = 1; i <= times; i++)
		good &= fn() == base + i;
	last_page = (char *)fn;
	while (dladdr(last_page + 4096, &info) && info.dli_fbase <= (void *)fn)
		last_page += 4096;
	return !dlclose(handle) && good;
}

int main(int argc, char **argv)
{
	int good = argc > 1 && visit(argv[1], "plug_one", 100, 10) &&
		   visit(argv[1], "plug_one", 100, 20);

	(void)mmap(last_page, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	good = good && visit(argv[1], "plug_two", 200, 7);
	return verdict(good);
}
#endif
