// AMD's IBS. It follows one operation of any kind, and the session keeps the loads and stores.
#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "sources/memory/settings.h"
#include "sources/pmu/system.h"

enum {
	PERIOD_STEP = 16,
	PERIOD_LEAST = 144,
	LATENCY_STEP = 128,
	LATENCY_MAX = 2048,
};

static struct error *find_pmu(struct pmu *pmu)
{
	AUTO_FREE char *release = read_first_line(pmu_system.proc_folder, "sys/kernel/osrelease");
	struct error *error = pmu_init(pmu, "ibs_op");

	if (error && error->errnum == ENOENT) {
		error_free(error);
		return route_is_absent("this machine has no PMU ibs_op");
	}
	if (!error && release && strverscmp(release, "6.1") < 0)
		return error_remedy(error_new("this kernel gives none of its addresses"),
				    "use Linux 6.1 or later");
	return error;
}

static struct error *probe(void)
{
	CLEANUP(pmu_deinit) struct pmu pmu;

	return find_pmu(&pmu);
}

static void destroy(void *pmu)
{
	pmu_deinit(pmu);
	free(pmu);
}

static struct error *set_latency(const struct pmu *pmu, uint32_t cycles,
				 struct perf_event_attr *attr)
{
	if (!pmu_has_term(pmu, "ldlat"))
		return error_remedy(error_new("it cannot filter by latency on this machine"),
				    "leave out --mem-latency; it needs Zen 5 and Linux 6.15");
	if (cycles % LATENCY_STEP || cycles > LATENCY_MAX)
		return error_remedy(error_new("it cannot filter at %u cycles", cycles),
				    "give --mem-latency a multiple of %d, up to %d", LATENCY_STEP,
				    LATENCY_MAX);
	return pmu_set_term(pmu, attr, "ldlat", cycles);
}

// Without the filter in software, the kernel's operations come too, and so it needs privilege.
static struct error *set_modes(const struct pmu *pmu, struct perf_event_attr *attr)
{
	if (pmu_has_term(pmu, "swfilt"))
		return pmu_set_term(pmu, attr, "swfilt", 1);
	attr->exclude_kernel = attr->exclude_hv = 0;
	return NULL;
}

static struct error *fill_plan(const struct pmu *pmu, const struct memory_options *options,
			       struct route_plan *plan)
{
	struct perf_event_attr *attr = &VECTOR_PUSH(&plan->events, precise_event(pmu))->attr;
	AUTO_FREE char *words = NULL;

	TRY(refuse_branches(options));
	if (options->period && (options->period % PERIOD_STEP || options->period < PERIOD_LEAST))
		return error_remedy(error_new("it cannot keep that period"),
				    "give --mem-period a multiple of %d, from %d", PERIOD_STEP,
				    PERIOD_LEAST);
	TRY(set_rate(options, "cycles", attr, &words));
	TRY(set_modes(pmu, attr));
	plan->least_latency = options->least_latency;
	if (!plan->least_latency) {
		plan->description = xasprintf("operations of any kind, %s", words);
		return NULL;
	}
	plan->description = xasprintf("loads of %u cycles or more, %s", plan->least_latency, words);
	return set_latency(pmu, plan->least_latency, attr);
}

static struct error *create(const struct memory_options *options, const struct pmu_target *target,
			    struct route_plan *plan, void **state)
{
	struct pmu *pmu = NEW(struct pmu);
	struct error *error = find_pmu(pmu) ?: fill_plan(pmu, options, plan);

	if (error)
		destroy(pmu);
	else
		*state = pmu;
	return error;
}

static bool retreat(void *state, struct route_plan *plan, int errnum)
{
	return drop_physical_addresses(plan, errnum);
}

const struct route_driver ibs_driver = { ROUTE_IBS, "AMD IBS", probe, create, destroy, retreat };
