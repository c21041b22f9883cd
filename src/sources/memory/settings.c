#include "sources/memory/settings.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "sources/pmu/system.h"

enum {
	FREQUENCY_MAX = 100000, // a timer goes no faster
	X86_SAMPLED_STACK_POINTER = 7,
};

struct error *choose_frequency(const struct memory_options *options, uint64_t *frequency)
{
	AUTO_FREE char *text =
		read_first_line(pmu_system.proc_folder, "sys/kernel/perf_event_max_sample_rate");
	uint64_t most = smaller((text ? strtoull(text, NULL, 10) : 0) ?: UINT64_MAX, FREQUENCY_MAX);

	*frequency = options->frequency ?: smaller(USUAL_FREQUENCY, most);
	if (*frequency <= most)
		return NULL;
	return error_remedy(
		error_new("the kernel takes at most %s samples a second", format_count(most).text),
		"give --mem-frequency %" PRIu64 " or less", most);
}

struct error *set_rate(const struct memory_options *options, const char *unit,
		       struct perf_event_attr *attr, char **words)
{
	uint64_t frequency;

	if (options->period) {
		attr->sample_period = options->period;
		*words = xasprintf("one in %s %s", format_count(options->period).text, unit);
		return NULL;
	}
	TRY(choose_frequency(options, &frequency));
	attr->freq = 1;
	attr->sample_freq = frequency;
	*words = xasprintf("%s a second", format_count(frequency).text);
	return NULL;
}

struct error *refuse_branches(const struct memory_options *options)
{
	if (!options->with_branches)
		return NULL;
	return error_remedy(error_new("only Arm SPE samples branches"), "leave out --mem-branches");
}

// The stack pointer tells which mapping is the thread's stack.
struct pmu_event precise_event(const struct pmu *pmu)
{
	return (struct pmu_event){
		{ .type = pmu->type,
		  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR |
				 PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_REGS_USER,
		  .sample_regs_user = 1 << X86_SAMPLED_STACK_POINTER,
		  .exclude_kernel = 1,
		  .exclude_hv = 1 },
		&pmu->cpus,
	};
}

// Lockdown refuses them even to root.
bool drop_physical_addresses(struct route_plan *plan, int errnum)
{
	bool had_any = false;

	if (errnum != EACCES && errnum != EPERM)
		return false;
	VECTOR_FOR_EACH(event, &plan->events) {
		had_any |= event->attr.sample_type & PERF_SAMPLE_PHYS_ADDR;
		event->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PHYS_ADDR;
	}
	return had_any;
}

struct error *route_is_absent(const char *why)
{
	struct error *error = error_new("%s", why);

	error->errnum = ENOENT;
	return error_remedy(error, "a virtual machine often hides it; leave out --mem-route, and "
				   "weft picks one that works");
}
