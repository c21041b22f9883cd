#include "import/perf_data/origin.h"

#include <sys/utsname.h>

#include "base/cleanup.h"
#include "symbols/kernel/build_id.h"
#include "symbols/kernel/symbols.h"

static bool names_this_system(const struct perf_facts *facts)
{
	struct utsname system;

	return facts->host && facts->release && uname(&system) == 0 &&
	       strcmp(facts->host, system.nodename) == 0 &&
	       strcmp(facts->release, system.release) == 0;
}

static bool is_since_boot(time_t moment)
{
	struct timespec up;

	return clock_gettime(CLOCK_BOOTTIME, &up) == 0 && moment >= time(NULL) - up.tv_sec;
}

static bool may_be_this_build(const char *recorded)
{
	AUTO_FREE char *live = NULL;

	if (recorded)
		error_free(kernel_build_id_read(KERNEL_LIVE_SYSFS, KERNEL_OWN_MODULE, &live));
	return !live || strcmp(live, recorded) == 0;
}

// Each boot puts the kernel somewhere else. A hidden address is 0, and tells nothing.
static bool may_be_this_boot(const char *anchor, uint64_t recorded)
{
	AUTO_FCLOSE FILE *symbols = anchor && recorded ? fopen("/proc/kallsyms", "re") : NULL;
	AUTO_FREE char *line = NULL;

	for (size_t room = 0; symbols && getline(&line, &room, symbols) > 0;) {
		line[strcspn(line, "\n")] = '\0';

		const char *name = strrchr(line, ' ');
		uint64_t live = strtoull(line, NULL, 16);

		if (name && strcmp(name + 1, anchor) == 0)
			return !live || live == recorded;
	}
	return true;
}

bool perf_was_recorded_here(const struct perf_facts *facts, const struct perf_survey *survey,
			    time_t written)
{
	return names_this_system(facts) && is_since_boot(written) &&
	       may_be_this_build(perf_facts_kernel_build_id(facts)) &&
	       may_be_this_boot(survey->kernel_anchor, survey->kernel_anchor_address);
}
