#include "sources/clock.h"

#include <string.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/units.h"
#include "probe/records.h"
#include "sources/cpu.h"

#define RATE_BASELINE_NS (20 * NS_PER_MS)
#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/"

enum {
	PAIR_ATTEMPTS = 8,
	POWER_LEAF = 0x80000007,
	INVARIANT_TSC = 1 << 8
};

static bool clock_source_listed(const char *path, const char *name)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char word[64];

	while (file && fscanf(file, "%63s", word) == 1)
		if (strcmp(word, name) == 0)
			return true;
	return false;
}

bool system_clock_is_in_vdso(void)
{
	static const char *const names[] = { "tsc", "tsc-early", "kvm-clock", "xen",
					     "hyperv_clocksource_tsc_page" };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (clock_source_listed(CLOCK_SOURCES "current_clocksource", names[i]))
			return true;
	return false;
}

bool tsc_is_stable(void)
{
	if (clock_source_listed(CLOCK_SOURCES "current_clocksource", "tsc"))
		return true;
	// A guest may prefer its hypervisor's clock. The kernel unlists a TSC that it has seen
	// drift.
	return clock_source_listed(CLOCK_SOURCES "available_clocksource", "tsc") &&
	       cpu_identify(POWER_LEAF).edx & INVARIANT_TSC;
}

// A pair that took long to read was interrupted, and is read again.
static struct clock_pair read_pair(struct trace_clock *clock)
{
	struct clock_pair best = { 0 };
	uint64_t best_span = UINT64_MAX;

	if (!clock->tsc) {
		uint64_t ns = monotonic_ns();

		return (struct clock_pair){ ns, ns - clock->start_monotonic_ns };
	}
	for (int i = 0; i < PAIR_ATTEMPTS; i++) {
		uint64_t before = cpu_ticks_in_order(), ns = monotonic_ns();
		uint64_t span = cpu_ticks_in_order() - before;

		if (span < best_span) {
			best_span = span;
			best = (struct clock_pair){ before + span / 2,
						    ns - clock->start_monotonic_ns };
		}
		if (best_span <= clock->best_span + clock->best_span / 2)
			break;
	}
	if (!clock->best_span || best_span < clock->best_span)
		clock->best_span = best_span;
	return best;
}

static uint64_t time_namespace_offset(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/self/timens_offsets", "re");
	char line[80], *rest;

	if (!file || !fgets(line, sizeof(line), file))
		return 0;
	uint64_t seconds = (uint64_t)strtoll(line + strlen("monotonic"), &rest, 10);

	return seconds * NS_PER_S + strtoull(rest, NULL, 10);
}

void trace_clock_init(struct trace_clock *clock, enum clock_kind kind)
{
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);
	*clock = (struct trace_clock){
		.start_monotonic_ns = monotonic_ns(),
		.start_realtime_ns = (uint64_t)wall.tv_sec * NS_PER_S + (uint64_t)wall.tv_nsec,
		.tsc = kind == CLOCK_KIND_AUTO ? tsc_is_stable() : kind == CLOCK_KIND_TSC,
		.scale = UINT64_C(1) << CLOCK_SCALE_SHIFT,
	};
	clock->start_kernel_ns = clock->start_monotonic_ns - time_namespace_offset();
	clock->now = clock->recent = clock->older = read_pair(clock);
}

uint64_t trace_clock_update(struct trace_clock *clock)
{
	struct clock_pair now = read_pair(clock);

	if (now.ns - clock->recent.ns >= RATE_BASELINE_NS) {
		clock->older = clock->recent;
		clock->recent = now;
	}
	if (now.ticks > clock->older.ticks)
		clock->scale = (uint64_t)(((unsigned __int128)(now.ns - clock->older.ns)
					   << CLOCK_SCALE_SHIFT) /
					  (now.ticks - clock->older.ticks));
	clock->now = now;
	return now.ns;
}

uint64_t trace_clock_peek_ns(const struct trace_clock *clock)
{
	return monotonic_ns() - clock->start_monotonic_ns;
}

uint64_t trace_clock_ticks(const struct trace_clock *clock)
{
	return clock->tsc ? cpu_ticks() : monotonic_ns();
}

int64_t ticks_between(uint64_t ticks, uint64_t later)
{
	return (int64_t)((later - ticks) << (64 - SLOT_TICK_BITS)) >> (64 - SLOT_TICK_BITS);
}

uint64_t trace_clock_ns(const struct trace_clock *clock, uint64_t ticks)
{
	int64_t age = ticks_between(ticks, clock->now.ticks);
	unsigned __int128 age_ns =
		(unsigned __int128)(age > 0 ? age : 0) * clock->scale >> CLOCK_SCALE_SHIFT;

	return age_ns < clock->now.ns ? clock->now.ns - (uint64_t)age_ns : 0;
}
